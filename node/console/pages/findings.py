"""The radiologist's pages: the worklist, a study's findings on its images, and the acceptance rates."""

from io import BytesIO
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from sqlalchemy import func, select

from db import reviews as stored
from db.audit.actions import Action
from db.studies import reported_images
from db.tables import Image, ImageState, Study, StudyState
from node import reviews
from node.console.charts import Axes
from node.console.pages.studies import PAGE, Number, find_study, note_listing
from node.console.rendering import render
from node.console.visit import AdminOrRadiologist, Radiologist, Visit
from node.errors import NodeError
from node.images.errors import UnreadableImage
from node.images.frames import read_frames
from node.results import codes
from node.results.drawing import draw_findings
from node.results.listing import Entry
from node.results.report import Report
from node.results.sources import read_sources
from node.results.views import View
from node.sources import source_images

router = APIRouter()

GONE = "An image's file is missing or can't be read."
_CHOICES = {"accept": True, "reject": False}


@router.get("/review")
def worklist(visit: Radiologist) -> Response:
    waiting = Study.state == StudyState.REVIEW
    with visit.node.database.read() as session:
        total = session.scalar(select(func.count()).where(waiting))
        in_turn = select(Study).where(waiting).order_by(Study.priority.desc(), Study.received_at)
        found = session.scalars(in_turn.limit(PAGE)).all()
    note_listing(visit, found, {"state": StudyState.REVIEW})
    return render(visit.request, "review.html", studies=found, total=total)


def _read(visit: Visit, number: int) -> tuple[Study, list[Image], Report | None]:
    """The study, its images, and the report on them unless their files have been deleted."""
    with visit.node.database.read() as session:
        study = find_study(session, number)
        images = reported_images(session, study)
    if study.deleted_at:
        return study, images, None
    try:
        return study, images, Report.of(source_images(visit.node, images))
    except (OSError, UnreadableImage):
        raise NodeError(GONE) from None


@router.get("/studies/{number}/findings")
def findings(visit: Radiologist, number: Number) -> Response:
    return _page(visit, *_read(visit, number))


@router.post("/studies/{number}/findings")
def sign(visit: Radiologist, number: Number) -> Response:
    study, images, report = _read(visit, number)
    chosen = {key: _CHOICES[value] for key, value in visit.form.items() if value in _CHOICES}
    try:
        if report is None or visit.form.get("digest") != report.digest:
            raise NodeError(reviews.CHANGED)
        review = reviews.sign(visit.node, study, report, chosen, visit.user, visit.address)
    except NodeError as error:
        return _page(visit, study, images, report, chosen, str(error))
    if review.verifies:
        return visit.redirect("/review", "Signed. What you accepted goes out as verified by you.")
    return visit.redirect(f"/studies/{number}/findings", "Your review is recorded.")


def _page(
    visit: Visit,
    study: Study,
    images: list[Image],
    report: Report | None,
    chosen: dict[str, bool] | None = None,
    error: str | None = None,
) -> Response:
    with visit.node.database.read() as session:
        review = stored.latest_review(session, study)
    if chosen is None:
        chosen = {decision.key: decision.accepted for decision in review.decisions} if review else {}
    by_path = {visit.node.folder / image.path: image for image in images}
    entries = [(entry, by_path[entry.image.path], _index(entry)) for entry in (report.entries if report else ())]
    sources = sorted(report.sources if report else (), key=lambda source: source.order)
    visit.note(Action.STUDY_VIEW, study=study, details={"page": "findings"})
    return render(
        visit.request,
        "findings.html",
        409 if error else 200,
        error=error,
        study=study,
        report=report,
        entries=entries,
        analysed=[(source, by_path[source.image.path]) for source in sources if source.image.result.findings],
        shown_above=(codes.NOTICE, codes.FINDING),
        review=review,
        chosen=chosen,
        obstacle=reviews.obstacle(study),
        needs_review=reviews.needs_review(visit.node, study, images),
    )


def _index(entry: Entry) -> int:
    """Its finding's place in its image's list."""
    places = [(finding.kind, finding.frame, finding.outlines) for finding in entry.image.result.findings]
    return places.index((entry.finding.kind, entry.finding.frame, entry.finding.outlines))


@router.get("/images/{number}")
def picture(
    visit: Radiologist,
    number: Number,
    finding: Annotated[int | None, Query(ge=0)] = None,
    label: Annotated[str, Query(pattern=r"^([A-Z]\d{1,3})?$")] = "",
    plain: bool = False,
) -> Response:
    """One finding on its frame, or else all that are on the frame of the first."""
    with visit.node.database.read() as session:
        image = session.get(Image, number)
        if image is None or image.state != ImageState.ANALYSED or image.deleted_at:
            raise HTTPException(404, "There is no such analysed image.")
        study = image.study
    try:
        (source,) = read_sources(source_images(visit.node, [image]))
        result = source.image.result
        if (finding or 0) >= len(result.findings):
            raise HTTPException(404, "There is no such finding.")
        first = result.findings[finding or 0]
        (frame,) = read_frames(source.image.path, [first.frame])
    except (OSError, UnreadableImage):
        raise HTTPException(404, GONE) from None
    shown = [each for each in result.findings if each.frame == first.frame] if finding is None else [first]
    drawn = [] if plain else [View.measured(source, each).finding for each in shown]
    visit.note(Action.STUDY_VIEW, study=study, instance_uid=image.sop_instance_uid, details={"frame": first.frame})
    drawing = draw_findings(frame, drawn, labels=[label] * len(drawn) if label else None, regions=result.regions)
    drawing.save(png := BytesIO(), "PNG", compress_level=1)
    return Response(png.getvalue(), media_type="image/png")


@router.get("/acceptance")
def acceptance(visit: AdminOrRadiologist) -> Response:
    with visit.node.database.read() as session:
        by_model, by_scanner = stored.acceptance(session)
    return render(
        visit.request,
        "acceptance.html",
        tables={"Model": by_model, "Scanner": by_scanner},
        axes=Axes(stored.WEEKS, 1, width=208, height=30),
        recent_weeks=stored.RECENT_WEEKS,
    )
