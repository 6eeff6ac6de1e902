"""Syslog over TLS (RFC 5425).

The protocol acknowledges nothing, and a write succeeds even to a peer that has just died. So each batch has its own
connection, and has arrived only once the repository has read up to the end of it and closed its side in turn.
"""

import fcntl
import socket
import ssl
import termios
from collections.abc import Iterable
from contextlib import suppress

from db.audit.settings import SyslogSettings
from node.errors import NodeError

TIMEOUT_SECONDS = 10


def send(settings: SyslogSettings, frames: Iterable[bytes]) -> None:
    """Returns only if every frame arrived."""
    context = _context(settings)
    try:
        with (
            socket.create_connection((settings.host, settings.port), TIMEOUT_SECONDS) as plain,
            context.wrap_socket(plain, server_hostname=settings.host) as connection,
        ):
            for frame in frames:
                connection.sendall(frame)
            _close(connection)
    except ssl.SSLCertVerificationError as error:
        raise NodeError(
            f"The certificate of the audit repository {settings.address} isn't trusted ({error.verify_message}):"
            " check audit.syslog.host and ca_file."
        ) from error
    except OSError as error:
        raise NodeError(
            f"The audit repository {settings.address} doesn't take messages ({error.strerror or error}): check that it"
            " is running with TLS and accepts this node's certificate."
        ) from error


def probe(settings: SyslogSettings) -> None:
    send(settings, ())


def _context(settings: SyslogSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        raise NodeError(f"The files under audit.syslog must be readable, unencrypted PEM ({error}).") from error
    return context


def _close(connection: ssl.SSLSocket) -> None:
    with suppress(ssl.SSLEOFError):  # rsyslog answers TLS's farewell by closing the socket
        connection.unwrap()
    # A peer that closes with bytes unread resets the connection, which raises. One that had closed before they came
    # leaves them unacknowledged.
    socket.socket.recv(connection, 1)
    if any(fcntl.ioctl(connection, termios.TIOCOUTQ, bytes(4))):
        raise ConnectionError("it closed the connection early")
