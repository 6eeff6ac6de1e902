"""STOW-RS over HTTPS, against a server whose answers the test chooses. Orthanc is in `test_real_archives`."""

import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from db.tables import Delivery, Result
from node.images.wrap import wrap_frames
from tests.support.certificates import Authority
from tests.support.node import new_study

PATIENT = {"first_retry_seconds": 300}
TOO_LONG = 12_000_000
"""Far more than the sockets' buffers hold. The server hangs up on such a request without reading it."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        length, (status, body) = int(self.headers["Content-Length"]), self.server.answer
        if length < TOO_LONG:
            self.server.requests.append((self.path, self.headers, self.rfile.read(length)))
        elif not (status := self.server.answer_if_too_long):
            return
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(body.encode())


@pytest.fixture
def archive(tmp_path):
    authority = Authority(tmp_path / "ca")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=authority.ca_file)
    context.load_cert_chain(*authority.issue("archive").values())
    context.verify_mode = ssl.CERT_REQUIRED
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.requests, server.answer = [], (200, "{}")
        server.destination = {"name": "web", "url": f"https://127.0.0.1:{server.server_port}/rs", "kinds": "sr"}
        server.destination |= {"ca_file": authority.ca_file, **authority.issue("node")}
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


def test_the_stored_bytes_go_with_the_login_and_only_to_a_trusted_server(start_node, archive, tmp_path):
    right = archive.destination | {"username": "node", "password": "secret"}
    wrong = right | {"name": "impostor", "ca_file": Authority(tmp_path / "other").ca_file}
    node = start_node(destinations=[right, wrong], delivery=PATIENT)
    node.process(*new_study())
    ((path, headers, body),) = archive.requests
    assert (path, headers["Authorization"]) == ("/rs/studies", "Basic bm9kZTpzZWNyZXQ=")
    assert (node.node.folder / node.rows(Result, kind="sr")[0].path).read_bytes() in body
    assert node.states(Delivery) == ["delivered", "pending"]
    assert "certificate not trusted" in node.events("delivery.send", destination="impostor")[0].reason


def failed(reason):
    return json.dumps({"00081198": {"Value": [{"00081197": {"Value": [reason]}}]}})


@pytest.mark.parametrize(
    ("status", "body", "state"),
    [
        (200, "<html>Please log in</html>", "parked"),
        (202, failed(0xA700), "pending"),
        (409, failed(0x0122), "parked"),
        (307, "", "parked"),
        (401, "", "parked"),
        (503, "", "pending"),
    ],
)
def test_only_stored_is_success(start_node, archive, status, body, state):
    node, archive.answer = start_node(destinations=[archive.destination], delivery=PATIENT), (status, body)
    node.process(*new_study())
    assert node.states(Delivery) == [state] and len(archive.requests) == 1


@pytest.mark.parametrize(("status", "state"), [(413, "parked"), (None, "pending")])
def test_an_object_that_the_server_hangs_up_on_holds_up_no_other_study(start_node, archive, status, state):
    routes, archive.answer_if_too_long = [{"name": "direct", "forward": "web", "models": []}], status
    node = start_node(destinations=[archive.destination], routes=routes, delivery=PATIENT)
    node.process(wrap_frames(np.zeros((13, 1000, 1000), np.uint8), 0.3), *new_study())
    assert node.states(Delivery) == [state, "delivered"]
