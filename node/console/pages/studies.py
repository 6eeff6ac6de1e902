"""Finding a study, its timeline, and what an administrator can do to it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Path, Query, Response
from sqlalchemy import ColumnElement, and_, or_, select
from sqlalchemy.orm import Session

from db import studies
from db.audit.actions import Action
from db.audit.query import read_query
from db.audit.trail import storable
from db.errors import RecordError
from db.tables import Study, StudyState
from node import mending
from node.console.rendering import counted, render
from node.console.searches import submitted, typed_in
from node.console.timeline import timeline
from node.console.visit import Admin, AdminOrRadiologist, Visit
from node.errors import NodeError

router = APIRouter()

PAGE = 50
_SEARCH = ("text", "state", "since", "until")
Number = Annotated[int, Path(ge=1, lt=2**31)]
Before = Annotated[int | None, Query(ge=1, lt=2**31)]


def find_study(session: Session, number: int) -> Study:
    if (study := session.get(Study, number)) is None:
        raise HTTPException(404, "There is no such study.")
    return study


def note_listing(visit: Visit, found: Sequence[Study], asked: dict[str, Any]) -> None:
    """A search that singles out one patient shows in that patient's report."""
    patients = {study.patient_id for study in found}
    patient_id = patients.pop() if len(patients) == 1 else None
    visit.note(Action.STUDY_SEARCH, patient_id=patient_id, details=asked | {"shown": [study.id for study in found]})


@router.post("/studies")
def submit_search(visit: AdminOrRadiologist) -> Response:
    return submitted(visit, *_SEARCH)


@router.get("/studies")
def search(visit: AdminOrRadiologist, before: Before = None) -> Response:
    typed = typed_in(visit, *_SEARCH)
    asked = {name: clean for name, value in typed.items() if (clean := storable(value))}
    values = {"typed": typed, "asked": asked, "states": list(StudyState), "before": before}
    try:
        period = read_query({name: asked.get(name) for name in ("since", "until")})
    except RecordError as error:
        return render(visit.request, "studies.html", 400, error=str(error), studies=[], more=False, **values)
    conditions = _conditions(asked, period.since, period.until) + ([Study.id < before] if before else [])
    with visit.node.database.read() as session:
        found = session.scalars(select(Study).where(*conditions).order_by(Study.id.desc()).limit(PAGE + 1)).all()
    note_listing(visit, found[:PAGE], asked)
    return render(visit.request, "studies.html", studies=found[:PAGE], more=len(found) > PAGE, **values)


def _conditions(asked: dict[str, str], since: datetime | None, until: datetime | None) -> list[ColumnElement[bool]]:
    conditions = []
    if text := asked.get("text"):
        numbers = (column.istartswith(text, autoescape=True) for column in (Study.patient_id, Study.accession_number))
        words = text.replace(",", " ").replace("^", " ").split()[:8] or [text]
        conditions.append(or_(*numbers, Study.study_uid == text, and_(*map(_named, words))))
    if state := asked.get("state"):
        conditions.append(Study.state == state)
    if since:
        conditions.append(Study.received_at >= since)
    if until:
        conditions.append(Study.received_at < until)
    return conditions


def _named(word: str) -> ColumnElement[bool]:
    """SQLite folds the case of ASCII letters only."""
    forms = {word} if word.isascii() else {word, word.lower(), word.upper(), word.title()}
    return or_(*(Study.patient_name.icontains(form, autoescape=True) for form in sorted(forms)))


@router.get("/studies/{number}")
def study_page(visit: Admin, number: Number) -> Response:
    with visit.node.database.read() as session:
        study = find_study(session, number)
        rows = {"images": study.images, "reports": study.reports, "deliveries": study.deliveries}
        siblings = studies.siblings(session, study)
    steps = timeline(visit.node.database.engine, study)
    visit.note(Action.STUDY_VIEW, study=study, details={"page": "timeline"})
    return render(visit.request, "study.html", study=study, steps=steps, siblings=siblings, **rows)


@router.post("/studies/{number}")
def mend(visit: Admin, number: Number, do: Literal["retry", "resend", "reprocess", "release"]) -> Response:
    node, by, page = visit.node, visit.person, f"/studies/{number}"
    destination = storable(visit.form.get("destination"))
    with node.database.read() as session:
        find_study(session, number)
    try:
        match do:
            case "retry":
                notice = f"Trying {counted(mending.retry(node, by, number, destination), 'delivery')} again."
            case "resend":
                notice = f"Sending {counted(mending.resend(node, by, number, destination), 'object')} again."
            case "reprocess":
                notice = f"Analysing {counted(mending.reprocess(node, by, number), 'image')} again."
            case "release":
                mending.release(node, by, number)
                notice = "The study is released."
    except NodeError as error:
        return visit.redirect(page, str(error), good=False)
    return visit.redirect(page, notice)
