"""From a synced file to its rows, its job and its audit event, all in one transaction."""

import filecmp
from collections.abc import Callable
from typing import Any

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from db import arrivals, jobs, studies
from db.audit.actions import Action
from db.tables import Image, ImageState, Result, Study
from node import repeats, routing
from node.context import Node
from node.images.encodings import SOP_CLASSES
from node.images.errors import UnreadableImage
from node.listener.headers import Header
from node.listener.negotiation import Caller
from node.listener.statuses import Refused, Status
from node.results.objects import MANUFACTURER
from node.storage import NewFile

OWN_RESULT = "It is a result of sononode's own, routed back, and isn't kept."
SAME_AGAIN = "The same object has come before, so it isn't kept twice."


def take_in(node: Node, file: NewFile, read: Callable[[], Header], caller: Caller, *, fetched: bool) -> None:
    """The file is kept or discarded. `fetched` says that the node asked an archive for it."""
    try:
        kept = _Arrival(node, file, read(), caller, fetched).record()
    except UnreadableImage as error:
        file.discard()
        raise Refused(Status.CANNOT_UNDERSTAND, str(error)) from None
    except Refused:
        file.discard()
        raise
    except BaseException:
        file.close()  # the commit may have gone through
        raise
    if kept:
        file.keep()
    else:
        file.discard()


class _Arrival:
    def __init__(self, node: Node, file: NewFile, header: Header, caller: Caller, fetched: bool) -> None:
        self.node, self.file, self.header, self.caller = node, file, header, caller
        self.route = routing.choose(node.settings, header.facts)
        shared = {"calling_ae": caller.calling_ae, "route": self.route.name if self.route else None}
        self.study: dict[str, Any] = {
            **header.study,
            **shared,
            "priority": routing.priority(self.route, back_fill=fetched),
            "quiet_at": jobs.after(routing.quiet_seconds(node.settings, self.route)),
        }
        self.image: dict[str, Any] = {
            **header.image,
            **shared,
            "called_ae": caller.called_ae,
            "from_archive": caller.is_archive or fetched,
            "path": file.relative,
            "size": file.path.stat().st_size,
        }
        self.identity = {name: self.study[name] for name in ("patient_id", "accession_number", "study_uid")}
        for name, uid in (
            ("SOP Instance", self.image["sop_instance_uid"]),
            ("Study Instance", self.study["study_uid"]),
        ):
            if not uid:
                raise Refused(Status.MISSING_UID, f"The object has no {name} UID.", **self.identity)

    def record(self) -> bool:
        """Whether the file is wanted."""
        with self.node.write() as session:
            if self._is_own_result(session):
                self._audit(session, OWN_RESULT)
                return False
            copies = arrivals.copies(session.connection(), self.image["sop_instance_uid"])
            if not copies:
                self._add(session, repeated=False)
                return True
        # Files are compared between transactions, so that no other writer waits for the disk.
        twin = next((copy for copy in copies if not copy.deleted_at and self._is_same_file(copy.path)), None)
        with self.node.write() as session:
            known = session.get(Image, twin.id) if twin else None
            if known is None or known.deleted_at or known.state == ImageState.SUPERSEDED:
                self._add(session, repeated=True)
                return True
            repeats.absorb(self.node, session, known, Image(**self.image))
            self._audit(session, SAME_AGAIN)
            return False

    def _is_own_result(self, session: Session) -> bool:
        return self.image["sop_class_uid"] not in SOP_CLASSES and bool(
            self.header.manufacturer == MANUFACTURER
            or session.scalar(select(exists().where(Result.sop_instance_uid == self.image["sop_instance_uid"])))
        )

    def _is_same_file(self, relative: str) -> bool:
        try:
            return filecmp.cmp(self.node.folder / relative, self.file.path, shallow=False)
        except FileNotFoundError:
            return False

    def _add(self, session: Session, *, repeated: bool) -> None:
        reason = None if repeated else self.header.skipped
        state = ImageState.REPEATED if repeated else ImageState.SKIPPED if reason else ImageState.RECEIVED
        placed = arrivals.place(session, self.study, {**self.image, "state": state, "reason": reason})
        if not repeated and (refusal := self.node.settings.limits.refusal(images_per_study=placed.objects)):
            raise Refused(Status.OVER_LIMIT, refusal, **self.identity)
        if reason:
            studies.report_when_ready(session, session.get_one(Study, placed.study_id))
        else:
            jobs.add(session, jobs.ANALYSE, placed.image_id, self.study["priority"])
        if self.route and self.route.forward and not repeated:
            studies.forward(session, session.get_one(Image, placed.image_id), self.route.forward)
        self._audit(session, reason)

    def _audit(self, session: Session, reason: str | None) -> None:
        image = self.image
        self.node.record(
            session,
            Action.OBJECT_RECEIVE,
            ae_title=self.caller.calling_ae,
            address=self.caller.address,
            instance_uid=image["sop_instance_uid"],
            reason=reason,
            details={"sop_class": image["sop_class_uid"], "bytes": image["size"], "route": image["route"]},
            **self.identity,
        )
