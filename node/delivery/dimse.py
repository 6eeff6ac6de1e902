"""Associations that the node opens, and C-STORE over them."""

import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydicom import Dataset, dcmread
from pydicom.filereader import read_file_meta_info
from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import AE, _config, build_context, evt
from pynetdicom.association import Association
from pynetdicom.presentation import PresentationContext
from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS, code_to_category

from node import tls
from node.config import Settings
from node.config.peers import Destination
from node.delivery.faults import PeerFault, Refusal, Unreachable
from node.errors import NodeError
from node.identity import IMPLEMENTATION_NAME, IMPLEMENTATION_UID
from node.images.errors import UnreadableImage, damage_means

_config.STORE_SEND_CHUNKED_DATASET = True  # a file is sent as it is, without being parsed and written again
_config.LOG_HANDLER_LEVEL = "none"

_SLOWEST_BYTES_A_SECOND = 1_000_000
_ALREADY_THERE = 0x0111
_PASSING = {0x0110, 0x0213, *range(0xA700, 0xA800)}
_OR_IMPLICIT = (ExplicitVRLittleEndian, ImplicitVRLittleEndian)

Store = Callable[[Path], None]


@contextmanager
def associate(
    settings: Settings, destination: Destination, contexts: Sequence[PresentationContext], handlers: Sequence[Any] = ()
) -> Iterator[Association]:
    """An association that is established, unless the destination accepted none of the contexts."""
    assert destination.host and destination.port and destination.ae_title
    ae = AE(settings.dicom.ae_title)
    ae.implementation_class_uid, ae.implementation_version_name = IMPLEMENTATION_UID, IMPLEMENTATION_NAME
    ae.connection_timeout = ae.acse_timeout = ae.dimse_timeout = destination.timeout_seconds
    ae.network_timeout = None
    connected = []

    def tune(event: evt.Event) -> None:
        connection = event.assoc.dul.socket.socket  # type: ignore[union-attr]
        assert connection
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.settimeout(destination.timeout_seconds)  # or a peer that stops reading would block it for ever
        connected.append(True)

    try:
        association = ae.associate(
            destination.host,
            destination.port,
            list(contexts),
            destination.ae_title,
            tls_args=(tls.client_context(destination), destination.host) if destination.tls else None,
            evt_handlers=[(evt.EVT_CONN_OPEN, tune), *handlers],
        )
    except NodeError as error:
        raise Unreachable(str(error)) from None
    except OSError as error:
        raise Unreachable(f"Can't connect to {destination.address} ({tls.explain(error)}).") from None
    if not (association.is_established or association.rejected_contexts):
        raise _failure(destination, association, bool(connected))
    keep_responses(association)
    try:
        yield association
    finally:
        association.release()


def keep_responses(association: Association) -> None:
    """On a busy machine pynetdicom's reactor can take the answer that a request is waiting for, and drop it.

    It is the only caller that doesn't block, so such a call is given requests alone.
    """
    messages, take = association.dimse, association.dimse.get_msg

    def get_msg(block: bool = False) -> Any:
        waiting = messages.peek_msg()[1]
        return take(block) if block or (waiting and waiting.MessageIDBeingRespondedTo is None) else (None, None)

    messages.get_msg = get_msg  # type: ignore[method-assign]


def _failure(destination: Destination, association: Association, connected: bool) -> PeerFault:
    if association.is_rejected and (answer := association.acceptor.primitive):
        fault = Refusal if answer.result == 1 else Unreachable
        return fault(f"{destination.ae_title} rejected the association ({answer.reason_str.lower()}).")
    if connected:
        return Unreachable(f"{destination.address} took the connection, and then closed it or didn't answer.")
    return Unreachable(f"Can't connect to {destination.address} ({_why_not(destination)}).")


def _why_not(destination: Destination) -> str:
    """pynetdicom keeps the cause to itself, and an administrator needs it."""
    try:
        with socket.create_connection((destination.host, destination.port or 0), timeout=2) as connection:
            if destination.tls:
                tls.client_context(destination).wrap_socket(connection, server_hostname=destination.host).close()
    except OSError as error:
        return tls.explain(error)
    return "timed out"


@contextmanager
def requesting(association: Association, service: str) -> Iterator[None]:
    """Turns pynetdicom's complaints about a request that it can't send into faults."""
    if not association.accepted_contexts:
        raise Refusal(f"The destination doesn't accept {service}.")
    try:
        yield
    except RuntimeError:
        raise PeerFault("The destination ended the association.") from None
    except (AttributeError, ValueError):
        raise Refusal(f"The request can't be encoded for {service} as the destination accepts it.") from None


def status_of(response: Dataset) -> int:
    if "Status" not in response:
        raise PeerFault("The destination didn't answer in time, or ended the association.")
    return int(response.Status)


def require_stored(status: int) -> None:
    """The peer's own comment is left out, as it may name the patient."""
    if code_to_category(status) not in ("Success", "Warning") and status != _ALREADY_THERE:
        meaning = STORAGE_SERVICE_CLASS_STATUS.get(status, ("", ""))[1] or "failure"
        fault = PeerFault if status in _PASSING else Refusal
        raise fault(f"The destination answered 0x{status:04X} ({meaning.lower()}).")


@contextmanager
def storing(settings: Settings, destination: Destination, paths: Sequence[Path]) -> Iterator[Store]:
    """Proposes only what these files need: each in its own syntax, and an uncompressed one in either VR."""
    kinds = {path: _kind(path) for path in paths}
    wanted = dict.fromkeys((sop_class, s) for sop_class, syntax in kinds.values() for s in _syntaxes(syntax))
    with associate(settings, destination, [build_context(*pair) for pair in wanted][:128]) as association:
        accepted = {(context.abstract_syntax, context.transfer_syntax[0]) for context in association.accepted_contexts}

        def store(path: Path) -> None:
            sop_class, syntax = kinds[path]
            if not any((sop_class, each) in accepted for each in _syntaxes(syntax)):
                raise Refusal(f"The destination doesn't accept {sop_class.name} in {syntax.name}.")
            # pynetdicom starts its clock when the object is queued, and not when it has been sent.
            association.dimse_timeout = destination.timeout_seconds + path.stat().st_size / _SLOWEST_BYTES_A_SECOND
            with requesting(association, sop_class.name):
                response = association.send_c_store(path if kinds[path] in accepted else dcmread(path))
            require_stored(status_of(response))

        yield store


def is_sendable(path: Path) -> bool:
    """Whether the file is there, and says what it holds."""
    try:
        with damage_means("It has no file meta information."):
            return all(uid.is_valid for uid in _kind(path))
    except (FileNotFoundError, UnreadableImage):
        return False


def _kind(path: Path) -> tuple[UID, UID]:
    meta = read_file_meta_info(path)
    return meta.MediaStorageSOPClassUID, meta.TransferSyntaxUID


def _syntaxes(own: UID) -> tuple[UID, ...]:
    return _OR_IMPLICIT if own in _OR_IMPLICIT else (own,)
