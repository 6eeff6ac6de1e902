"""Running the console."""

import socket
import threading
from collections.abc import Callable
from functools import partial

import uvicorn

from node.console.app import create_app
from node.context import Node
from node.errors import NodeError


def open_console(node: Node) -> Callable[[threading.Event], None]:
    """Opens the port at once, and gives what serves it until an event is set."""
    settings = node.settings.console
    config = uvicorn.Config(
        create_app(node),
        ssl_certfile=settings.cert_file,
        ssl_keyfile=settings.key_file,
        ssl_keyfile_password="none",  # an encrypted key then fails, instead of asking at a terminal that isn't there
        log_config=None,
        access_log=False,  # a link from another system may hold a patient's name
        proxy_headers=False,  # `visit` believes only the declared proxies
        server_header=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=3,
    )
    try:
        config.load()
    except OSError as error:
        raise NodeError(f"console.cert_file and key_file must be readable, unencrypted PEM ({error}).") from error
    try:
        family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise NodeError(f"The console can't listen on {settings.host}:{settings.port} ({cause}).") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return partial(_serve, uvicorn.Server(config), listener)


def _serve(server: uvicorn.Server, listener: socket.socket, stop: threading.Event) -> None:
    # Off the main thread uvicorn leaves the signals to whoever owns `stop`.
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    while not stop.wait(1):
        if not thread.is_alive():
            raise NodeError("The console's web server has stopped: see the log.")
    server.should_exit = True
    thread.join()
