"""The listening sockets, and a thread for each connection."""

import selectors
import socket
import ssl
import threading
import time
from contextlib import suppress

from db.audit.actions import Action, Outcome
from node import tls
from node.context import Node
from node.errors import NodeError
from node.listener.association import Association, note
from node.listener.negotiation import plain_address
from node.listener.transfers import TICK_SECONDS, Transfers
from node.logs import log

REQUEST_SECONDS = 30
"""How long a connection may take to say who it is."""
GRACE_SECONDS = 10
"""How long open associations get to finish when the listener stops."""


class Listener:
    """Making one opens its ports."""

    def __init__(self, node: Node) -> None:
        self._node, settings = node, node.settings.dicom
        self._transfers = Transfers(node)
        self._places = threading.Semaphore(settings.max_associations)
        self._open: dict[threading.Thread, socket.socket] = {}
        self._ports = selectors.DefaultSelector()
        if settings.tls:
            self._listen(settings.tls.port, "dicom.tls.port", tls.server_context(settings.tls))
        if not (settings.tls and settings.tls.only):
            self._listen(settings.port, "dicom.port", None)

    def _listen(self, port: int, key: str, context: ssl.SSLContext | None) -> None:
        self._ports.register(open_port(self._node.settings.dicom.host, port, key), selectors.EVENT_READ, context)

    def run(self, stop: threading.Event) -> None:
        keeper = threading.Thread(target=self._keep_studies_open, args=(stop,), daemon=True)
        keeper.start()
        while not stop.is_set():
            for key, _ in self._ports.select(TICK_SECONDS):
                assert isinstance(key.fileobj, socket.socket)
                self._accept(key.fileobj, key.data)
        for key in self._ports.get_map().values():
            assert isinstance(key.fileobj, socket.socket)
            key.fileobj.close()
        self._ports.close()
        self._finish()

    def _accept(self, port: socket.socket, context: ssl.SSLContext | None) -> None:
        try:
            connection, (address, *_) = port.accept()
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.settimeout(min(REQUEST_SECONDS, self._node.settings.dicom.timeout_seconds))
            if context:
                connection = context.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        except OSError:
            log.warning("A connection couldn't be taken.", exc_info=True)
            time.sleep(TICK_SECONDS)  # out of descriptors, the port would be ready again at once
            return
        thread = threading.Thread(target=self._serve, args=(connection, address), daemon=True)
        self._open[thread] = connection
        thread.start()

    def _serve(self, connection: socket.socket, address: str) -> None:
        peer = plain_address(address)
        try:
            with connection:
                if isinstance(connection, ssl.SSLSocket) and not self._shake_hands(connection, str(peer)):
                    return
                Association(self._node, connection, self._transfers, self._places).run(peer)
        finally:
            del self._open[threading.current_thread()]

    def _shake_hands(self, connection: ssl.SSLSocket, address: str) -> bool:
        try:
            connection.do_handshake()
        except (ssl.SSLEOFError, ConnectionError):
            return False  # a probe of the port, or a caller that didn't trust this node
        except OSError as error:
            reason = f"The TLS handshake failed ({tls.explain(error)})."
            note(self._node, Action.ASSOCIATION_OPEN, Outcome.REFUSED, address=address, reason=reason)
            return False
        return True

    def _keep_studies_open(self, stop: threading.Event) -> None:
        while not stop.wait(TICK_SECONDS):
            try:
                self._transfers.keep_studies_open()
            except Exception:
                log.exception("A slow transfer's study couldn't be kept open.")

    def _finish(self) -> None:
        deadline = time.monotonic() + GRACE_SECONDS
        for thread, connection in self._open.copy().items():
            thread.join(max(0, deadline - time.monotonic()))
            with suppress(OSError):  # its next read ends, and it cleans up as after a cut
                socket.socket.shutdown(connection, socket.SHUT_RD)
            thread.join(GRACE_SECONDS)


def open_port(host: str, port: int, key: str) -> socket.socket:
    try:
        family = socket.getaddrinfo(host, port)[0][0] if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=256, dualstack_ipv6=host == "::")
    except OSError as error:
        cause = tls.explain(error).partition(" (")[0]
        raise NodeError(
            f"Can't listen on {host}:{port} ({cause}): change {key.partition('.')[0]}.host or {key}."
        ) from error
