"""Recording an object as it arrives. The sender waits for this, so it runs statements built once, without the ORM."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, bindparam, insert, select, update
from sqlalchemy.orm import Session

from db.base import now
from db.tables import CURRENT, Image, ImageState, Study, StudyState

_COPIES = select(Image.id, Image.path, Image.state, Image.deleted_at).where(Image.sop_instance_uid == bindparam("uid"))
_STUDIES = select(
    Study.id,
    Study.patient_id,
    Study.patient_name,
    Study.issuer,
    Study.birth_date,
    Study.state,
    Study.priority,
    Study.revision,
    Study.object_count,
).where(Study.study_uid == bindparam("uid"))
_NEW_STUDY = insert(Study)
_CHANGE_STUDY = update(Study).where(Study.id == bindparam("study"))
_NEW_IMAGE = insert(Image)


@dataclass(frozen=True)
class Placed:
    """`objects` counts those of its study, with this one."""

    study_id: int
    image_id: int
    objects: int


def copies(connection: Connection, sop_instance_uid: str) -> list[Row[Any, Any, Any, Any]]:
    """The images with this UID that a new one could repeat."""
    rows = connection.execute(_COPIES, {"uid": sop_instance_uid})
    return [row for row in rows if row.state != ImageState.SUPERSEDED]


def earlier(session: Session, image: Image) -> Image | None:
    """The image whose place a repeated one would take."""
    same_uid = select(Image).filter_by(sop_instance_uid=image.sop_instance_uid)
    return session.scalar(same_uid.where(Image.state.in_(CURRENT)))


def place(session: Session, study: Mapping[str, Any], image: Mapping[str, Any]) -> Placed:
    """Add an image to its patient's row of its study, or to a new one. Each mapping holds columns."""
    connection, moment = session.connection(), now()
    known = next((row for row in connection.execute(_STUDIES, {"uid": study["study_uid"]}) if _same(row, study)), None)
    if known is None:
        study_id, objects = _insert(connection, _NEW_STUDY, {**study, "object_count": 1}), 1
    else:
        study_id, objects = known.id, known.object_count + 1
        changes = {"study": study_id, "object_count": objects, "quiet_at": study["quiet_at"], "deleted_at": None}
        changes |= {name: study[name] for name in ("issuer", "birth_date", "accession_number") if study[name]}
        if image["state"] != ImageState.REPEATED:  # that may turn out to be nothing new
            changes |= {"revision": known.revision + 1, "last_received_at": moment, "priority": study["priority"]}
            if known.state != StudyState.RECEIVING:
                changes |= {"state": StudyState.RECEIVING, "reason": None, "changed_at": moment}
        if image["state"] == ImageState.RECEIVED:
            changes |= {"released": False, "route": study["route"]}
        connection.execute(_CHANGE_STUDY, changes)
    return Placed(study_id, _insert(connection, _NEW_IMAGE, {**image, "study_id": study_id}), objects)


def keep_open(session: Session, study_uids: Collection[str], until: datetime) -> None:
    session.execute(update(Study).where(Study.study_uid.in_(study_uids), Study.quiet_at < until).values(quiet_at=until))


def _insert(connection: Connection, statement: Any, values: Mapping[str, Any]) -> int:
    key = connection.execute(statement, values).inserted_primary_key
    assert key is not None
    return int(key[0])


def _same(known: Any, study: Mapping[str, Any]) -> bool:
    """An archive may add an issuer or a birth date, or change a name's case. Any other change is another patient."""
    return bool(
        known.patient_id == study["patient_id"]
        and _spelling(known.patient_name) == _spelling(study["patient_name"])
        and all(not (a and b) or a == b for a, b in zip(_extras(known._mapping), _extras(study), strict=True))
    )


def _extras(columns: Mapping[str, Any]) -> tuple[str, str]:
    return columns["issuer"], re.sub(r"\D", "", columns["birth_date"])


def _spelling(name: str) -> list[str]:
    return re.sub(r"[\^=]", " ", name).casefold().split()
