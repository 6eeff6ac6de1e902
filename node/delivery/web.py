"""DICOMweb STOW-RS. `http.client` follows no redirect and uses no proxy, so only the configured host is contacted."""

import json
import uuid
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from itertools import chain
from pathlib import Path
from ssl import SSLEOFError
from urllib.parse import urlsplit

from node import tls
from node.config.peers import Destination
from node.delivery.dimse import Store, require_stored
from node.delivery.faults import PeerFault, Refusal, Unreachable
from node.errors import NodeError

_JSON = "application/dicom+json"
_STORED, _FAILED, _FAILURE_REASON = "00081199", "00081198", "00081197"
_BUSY = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


@contextmanager
def storing(destination: Destination) -> Iterator[Store]:
    """One connection and request for each object, so that each has an outcome of its own."""
    yield partial(_store, destination, _connection(destination))


def probe(destination: Destination) -> None:
    """DICOMweb has no echo, so this searches for a study that can't exist. A server need not offer searching."""
    status, _ = _request(destination, _connection(destination), "GET", "?StudyInstanceUID=2.25.0&limit=1", {}, None)
    if status not in (HTTPStatus.METHOD_NOT_ALLOWED, HTTPStatus.NOT_IMPLEMENTED):
        _require_success(status)


def _store(destination: Destination, connection: HTTPConnection, path: Path) -> None:
    boundary = uuid.uuid4().hex
    start, end = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n".encode(), f"\r\n--{boundary}--".encode()
    headers = {
        "Content-Type": f'multipart/related; type="application/dicom"; boundary={boundary}',
        "Content-Length": str(len(start) + path.stat().st_size + len(end)),
    }
    with path.open("rb") as file:
        body = chain([start], iter(partial(file.read, 1024**2), b""), [end])
        status, answer = _request(destination, connection, "POST", "", headers, body)
    try:
        report = json.loads(answer) if answer else {}
        failures = [item[_FAILURE_REASON]["Value"][0] for item in report.get(_FAILED, {}).get("Value", [])]
    except (AttributeError, LookupError, TypeError, ValueError):
        report, failures = None, []
    if failures:
        require_stored(int(failures[0]))
        return
    _require_success(status)
    # A login page answers 200 too. PS3.18 lets a server that stored everything send the list as XML, or no body.
    if report is None and b"NativeDicomModel" not in answer:
        raise Refusal("The url doesn't answer as a DICOMweb service does.")
    if status != HTTPStatus.OK and not (report and _STORED in report):
        raise PeerFault(f"The destination answered HTTP {status} without saying that it stored the object.")


def _require_success(status: int) -> None:
    if not 200 <= status < 300:
        raise (PeerFault if status >= 500 or status in _BUSY else Refusal)(f"The destination answered HTTP {status}.")


def _connection(destination: Destination) -> HTTPConnection:
    url, timeout = urlsplit(destination.url or ""), destination.timeout_seconds
    if url.scheme == "http":
        return HTTPConnection(url.netloc, timeout=timeout)
    try:
        return HTTPSConnection(url.netloc, timeout=timeout, context=tls.client_context(destination))
    except NodeError as error:
        raise Unreachable(str(error)) from None


def _request(
    destination: Destination,
    connection: HTTPConnection,
    method: str,
    query: str,
    headers: Mapping[str, str],
    body: Iterable[bytes] | None,
) -> tuple[int, bytes]:
    url = urlsplit(destination.url or "")
    target = f"{url.path.rstrip('/').removesuffix('/studies')}/studies{query}"
    # Once it has connected, the fault may lie with this one object, and must not hold up the queue.
    fault: type[PeerFault] = Unreachable
    try:
        connection.connect()
        fault = PeerFault
        with suppress(ConnectionError, SSLEOFError):  # a server may refuse, and hang up, before it has read it all
            connection.request(method, target, body, {"Accept": _JSON, **_login(destination), **headers})
        response = connection.getresponse()
        return response.status, response.read(1024**2)
    except (HTTPException, OSError) as error:
        cause = tls.explain(error) if isinstance(error, OSError) else "not an HTTP answer"
        raise fault(f"No answer from {url.netloc} ({cause}).") from None
    finally:
        connection.close()


def _login(destination: Destination) -> dict[str, str]:
    if destination.token:
        return {"Authorization": f"Bearer {destination.token.get_secret_value().strip()}"}
    if destination.username:
        password = destination.password.get_secret_value() if destination.password else ""
        return {"Authorization": f"Basic {b64encode(f'{destination.username}:{password}'.encode()).decode()}"}
    return {}
