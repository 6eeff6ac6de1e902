"""One caller's connection, from its request to its release."""

import socket
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from io import BytesIO
from typing import Any

from pydicom.uid import UID
from pynetdicom.dsutils import decode
from pynetdicom.pdu import A_ABORT_RQ, A_RELEASE_RP
from pynetdicom.presentation import PresentationContext

from db.audit.actions import Action, Outcome
from node.context import Node
from node.delivery.commitment import COMMITMENT, record_report
from node.images.encodings import SOP_CLASSES
from node.listener import negotiation
from node.listener.headers import Headers
from node.listener.intake import take_in
from node.listener.negotiation import VERIFICATION, Address, Caller
from node.listener.statuses import Refused, Rejection, Status
from node.listener.transfers import Transfers
from node.listener.wire import Broken, Command, Field, Operation, Wire, file_start
from node.logs import describe, log
from node.storage import NewFile

_REPORT_BYTES = 16 * 1024**2


class Association:
    """`places` counts the associations that may yet be opened."""

    def __init__(
        self, node: Node, connection: socket.socket, transfers: Transfers, places: threading.Semaphore
    ) -> None:
        self._node, self._connection, self._transfers, self._places = node, connection, transfers, places
        self._wire = Wire(connection)
        self._contexts: dict[int, PresentationContext] = {}
        self._stored = 0

    def run(self, peer: Address) -> None:
        try:
            if encoded := self._wire.request():
                self._negotiate(encoded, peer)
        except (Broken, OSError) as error:
            self._abort()
            note(self._node, Action.ASSOCIATION_OPEN, Outcome.REFUSED, address=str(peer), reason=_why(error))
        finally:
            self._wire.close()

    def _negotiate(self, encoded: bytes, peer: Address) -> None:
        settings, request = self._node.settings, negotiation.read_request(encoded)
        own = negotiation.plain_address(self._connection.getsockname()[0])
        self._caller = negotiation.identify(settings, request, peer, own)
        if refusal := negotiation.objection(settings, self._caller):
            return self._reject(*refusal)
        self._headers = Headers(self._caller.calling_ae, self._caller.called_ae)
        answer, contexts = negotiation.accept(request)
        self._contexts = {context.context_id or 0: context for context in contexts if context.result == 0}
        self._wire.peer_max_pdu = request.maximum_length_received or 0
        if not self._places.acquire(blocking=False):
            return self._reject(Rejection.TOO_MANY, "Too many associations are open (dicom.max_associations).")
        try:
            details = {"called_ae": self._caller.called_ae, "tls": hasattr(self._connection, "cipher")}
            if not self._note(Action.ASSOCIATION_OPEN, reason=_declined(contexts), details=details):
                return self._wire.send(negotiation.reject(Rejection.BUSY))
            self._connection.settimeout(settings.dicom.timeout_seconds)
            return self._converse(answer)
        finally:
            self._places.release()

    def _reject(self, rejection: Rejection, reason: str) -> None:
        self._note(Action.ASSOCIATION_OPEN, Outcome.REFUSED, reason=reason)
        self._wire.send(negotiation.reject(rejection))

    def _converse(self, answer: bytes) -> None:
        try:
            self._wire.send(answer)
            while command := self._wire.command():
                self._serve(command)
        except (Broken, OSError) as error:
            self._abort()
            self._note(Action.ASSOCIATION_CLOSE, Outcome.FAILURE, reason=_why(error), details={"objects": self._stored})
        else:
            self._note(Action.ASSOCIATION_CLOSE, details={"objects": self._stored})
            with suppress(OSError):
                self._wire.send(A_RELEASE_RP().encode())

    def _serve(self, command: Command) -> None:
        if (context := self._contexts.get(command.context_id)) is None:
            raise Broken("The caller used a presentation context that wasn't accepted.")
        data, status, comment = self._wire.data_set(command), Status.SUCCESS, ""
        operations = {VERIFICATION: Operation.C_ECHO, COMMITMENT: Operation.N_EVENT_REPORT}
        operation = operations.get(str(context.abstract_syntax), Operation.C_STORE)
        try:
            if command.number(Field.OPERATION) != operation:
                raise Refused(Status.UNRECOGNISED_OPERATION, "This node doesn't offer that operation.")
            if operation == Operation.C_STORE:
                self._store(command, context.transfer_syntax[0], data)
            elif operation == Operation.N_EVENT_REPORT:
                self._commitment(context.transfer_syntax[0], data)
        except Refused as refusal:
            status, comment = refusal.status, str(refusal)
        deque(data, maxlen=0)  # DICOM lets no answer come before the whole request
        self._wire.respond(command, status, comment)

    def _store(self, command: Command, syntax: UID, data: Iterator[memoryview]) -> None:
        try:
            if not self._caller.may_send:
                raise Refused(Status.NOT_AUTHORISED, "The caller isn't listed under [[senders]].")
            file = self._receive(start := file_start(command, syntax), data)
            read = partial(self._headers.read, file.path, len(start), syntax)
            fetched = command.text(Field.MOVE_ORIGINATOR) == self._node.settings.dicom.ae_title
            with _OutOfResources():
                take_in(self._node, file, read, self._caller, fetched=fetched)
            self._stored += 1
        except Refused as refusal:
            facts = {"instance_uid": command.text(Field.SOP_INSTANCE), **refusal.facts}
            self._note(Action.OBJECT_RECEIVE, Outcome.REFUSED, reason=str(refusal), **facts)
            raise

    def _receive(self, start: bytes, data: Iterator[memoryview]) -> NewFile:
        """The whole object in a file that is synced. If it fails, no file is left."""
        node, size, disk = self._node, 0, _OutOfResources()
        with disk:
            if not node.folder.has_room():
                raise Refused(Status.OUT_OF_RESOURCES, "The disk is nearly full (storage.min_free_gb).")
            file = node.folder.create("images")
        try:
            with self._transfers.of(file.path):
                with disk:
                    file.stream.write(start)
                for piece in data:
                    size += len(piece)
                    if reason := node.settings.limits.refusal(bytes_per_object=size):
                        raise Refused(Status.OVER_LIMIT, reason)
                    with disk:
                        file.append(piece)
                with disk:
                    file.sync()
        except BaseException:
            file.discard()
            raise
        return file

    def _commitment(self, syntax: UID, data: Iterator[memoryview]) -> None:
        encoded = BytesIO()
        for piece in data:
            if encoded.write(piece) and encoded.tell() > _REPORT_BYTES:
                raise Refused(Status.PROCESSING_FAILURE, "The report is too long.")
        try:
            report = decode(encoded, syntax.is_implicit_VR, syntax.is_little_endian)
            record_report(self._node, self._caller.destinations, report)
        except Exception as error:
            log.exception("A commitment report couldn't be recorded.")
            raise Refused(Status.PROCESSING_FAILURE, describe(error)) from error

    def _abort(self) -> None:
        pdu = A_ABORT_RQ()
        pdu.source = pdu.reason_diagnostic = 0
        with suppress(OSError):
            self._wire.send(pdu.encode())

    def _note(self, action: Action, outcome: Outcome = Outcome.SUCCESS, **facts: Any) -> bool:
        caller: Caller = self._caller
        return note(self._node, action, outcome, ae_title=caller.calling_ae, address=caller.address, **facts)


class _OutOfResources:
    """Whatever fails inside is the node's fault and not the object's, so the sender is told to try again."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _where: object) -> None:
        if isinstance(error, Exception) and not isinstance(error, Refused):
            log.error("An object couldn't be stored.", exc_info=error)
            raise Refused(Status.OUT_OF_RESOURCES, describe(error)) from error


def note(node: Node, action: Action, outcome: Outcome, **facts: Any) -> bool:
    """Commit an event, and say whether that could be done."""
    if outcome != Outcome.SUCCESS:
        log.warning("%s %s, from %s: %s", action, outcome, facts["address"], facts["reason"])
    try:
        node.note(action, outcome, **facts)
    except Exception:
        log.exception("The audit event %s couldn't be written.", action)
        return False
    return True


def _why(error: Broken | OSError) -> str:
    if isinstance(error, Broken):
        return str(error)
    return "The caller fell silent." if isinstance(error, TimeoutError) else "The connection was cut."


def _declined(contexts: list[PresentationContext]) -> str | None:
    """Senders propose much that they never send, so only ultrasound is worth a word."""
    names = {c.transfer_syntax[0].name for c in contexts if c.result != 0 and c.abstract_syntax in SOP_CLASSES}
    return f"Ultrasound was declined in {', '.join(sorted(names))}." if names else None
