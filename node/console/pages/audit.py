"""Searching and exporting the trail, and the patient report."""

from collections.abc import Iterable
from datetime import tzinfo

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from db.audit.actions import Action, Outcome
from db.audit.chain import Event
from db.audit.export import Format, export
from db.audit.query import FIELDS, KINDS, Query, length, page, read_query, stream
from db.audit.reports import patient_report
from db.audit.times import zone_named
from db.base import now
from db.errors import RecordError
from node.console.pages.studies import PAGE, Before
from node.console.rendering import render
from node.console.searches import submitted, typed_in
from node.console.visit import Compliance, Visit

router = APIRouter()

_MEDIA = {Format.CSV: "text/csv", Format.JSONL: "application/jsonl"}
_SEARCH = (*FIELDS, "timezone")
_REPORT = ("patient_id", "timezone")


def _read(typed: dict[str, str]) -> tuple[Query, tzinfo | None]:
    zone = zone_named(typed["timezone"] or None)
    return read_query({name: typed.get(name) or None for name in FIELDS}, zone), zone


def _note(visit: Visit, query: Query, download: Format | None, **more: object) -> int:
    """Returns the number of the last event before this use of the trail."""
    with visit.node.database.engine.connect() as connection:
        through = length(connection)
    visit.note(Action.AUDIT_EXPORT if download else Action.AUDIT_QUERY, **query.as_audited(format=download, **more))
    return through


def _file(events: Iterable[Event], form: Format, zone: tzinfo | None) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="audit-{now():%Y%m%d-%H%M%S}Z.{form}"'}
    return StreamingResponse(export(events, form, zone), media_type=_MEDIA[form], headers=headers)


@router.post("/audit")
def submit_search(visit: Compliance) -> Response:
    return submitted(visit, *_SEARCH)


@router.get("/audit")
def search(visit: Compliance, before: Before = None, download: Format | None = None) -> Response:
    typed, engine = typed_in(visit, *_SEARCH), visit.node.database.engine
    families = {action.partition(".")[0] for action in Action}
    choices = {"actions": sorted({*families, *Action}), "outcomes": list(Outcome), "kinds": KINDS}
    values = {"typed": typed, "before": before, **choices}
    try:
        query, zone = _read(typed)
    except RecordError as error:
        return render(visit.request, "audit.html", 400, error=str(error), **values)
    through = _note(visit, query, download, before=before)
    if download:
        return _file(stream(engine, query, through=through), download, zone)
    with engine.connect() as connection:
        found = page(connection, query, limit=PAGE + 1, before=before or through + 1)
    return render(
        visit.request, "audit.html", events=found[:PAGE], more=len(found) > PAGE, query=query, zone=zone, **values
    )


@router.post("/patient")
def submit_patient(visit: Compliance) -> Response:
    return submitted(visit, *_REPORT)


@router.get("/patient")
def patient(visit: Compliance, download: Format | None = None) -> Response:
    typed = typed_in(visit, *_REPORT)
    try:
        query, zone = _read(typed)
    except RecordError as error:
        return render(visit.request, "patient.html", 400, error=str(error), typed=typed, report=None)
    if query.patient_id is None:
        return render(visit.request, "patient.html", typed=typed, report=None)
    through = _note(visit, query, download, report="patient")
    report = patient_report(visit.node.database.engine, query.patient_id, through)
    if download:
        return _file(report.events, download, zone)
    return render(visit.request, "patient.html", typed=typed, report=report, zone=zone)
