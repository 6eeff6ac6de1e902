"""Finding studies by what an administrator types, and showing them. Each look is audited."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import or_, select

from db.audit.actions import Action
from db.audit.trail import storable
from db.tables import Study, StudyState
from node.config.values import nearest
from node.context import Node, Person
from node.errors import NodeError

_COLUMNS = ("id", "received", "state", "objects", "patient_id", "accession_number", "reason")


def ids_of(node: Node, typed: str, preferred: StudyState | None = None) -> list[int]:
    """A UID stands for each patient's row under it. `#7` is always a number, where `7` might be an accession."""
    typed = storable(typed) or "#"
    digits = typed.removeprefix("#")
    number = int(digits) if digits.isascii() and digits.isdigit() and len(digits) < 18 else 0
    named = or_(Study.id == number, Study.study_uid == typed, Study.accession_number == typed)
    with node.database.read() as session:
        found = session.scalars(select(Study).where(named).order_by(Study.id)).all()
    if not found:
        raise NodeError(f"No study has the UID, accession number or number {typed}: see `sononode studies`.")
    if len({study.study_uid for study in found}) > 1:
        numbers = " or ".join(f"'#{study.id}'" for study in found)
        raise NodeError(f"{typed} could mean several studies: give {numbers}.")
    wanted = [s for s in found if (s.state == preferred if preferred else s.state != StudyState.SUPERSEDED)]
    return [study.id for study in wanted or found]


def search(node: Node, by: Person, state: str | None, patient_id: str | None, last: int) -> list[dict[str, Any]]:
    state = state and state.strip().lower().replace(" ", "_").replace("-", "_")
    if state and state not in list(StudyState):
        raise NodeError(f"There is no state {state!r}: did you mean {nearest(state, map(str, StudyState))}?")
    wanted = {name: storable(value) for name, value in {"state": state, "patient_id": patient_id}.items() if value}
    node.note(Action.STUDY_SEARCH, by=by, patient_id=patient_id, details={"state": state, "last": last})
    with node.database.read() as session:
        newest = session.scalars(select(Study).filter_by(**wanted).order_by(Study.id.desc()).limit(last)).all()
    return [_summary(study) for study in reversed(newest)]


def show(node: Node, by: Person, typed: str) -> list[dict[str, Any]]:
    with node.database.read() as session:
        found = [session.get_one(Study, each) for each in ids_of(node, typed)]
        for study in found:
            node.note(Action.STUDY_VIEW, study=study, by=by)
        return [_summary(study) | _contents(study) for study in found]


def _summary(study: Study) -> dict[str, Any]:
    received = study.received_at.astimezone().isoformat(" ", "seconds")
    facts = {"state": study.state, "reason": study.reason, "route": study.route, "deleted": bool(study.deleted_at)}
    return {"id": study.id, "received": received, "objects": study.object_count, **facts, **study.identity}


def _contents(study: Study) -> dict[str, Any]:
    return {
        "images": [{"uid": each.sop_instance_uid, "state": each.state, "reason": each.reason} for each in study.images],
        "deliveries": [
            {
                "destination": each.destination,
                "kind": each.kind,
                "version": each.result.report.version if each.result else None,
                "state": each.state,
                "attempts": each.attempts,
                "reason": each.reason,
            }
            for each in study.deliveries
        ],
    }


def lines(found: Sequence[dict[str, Any]]) -> Iterator[str]:
    yield from _table(found, _COLUMNS) if found else ["No study matches."]
    for study in found:
        for part in ("images", "deliveries"):
            if rows := study.get(part):
                yield from ("", f"The {part} of study {study['id']}, {study['study_uid']}:", *_table(rows, rows[0]))


def _table(rows: Sequence[dict[str, Any]], columns: Sequence[str]) -> Iterator[str]:
    cells = [
        [name.upper() for name in columns],
        *(["" if row[c] is None else str(row[c]) for c in columns] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        yield "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip()
