"""A study has gone quiet: hold it, leave it for review, or build its results and put them in the outboxes."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from sqlalchemy.orm import Session

from db import jobs, studies
from db.audit.actions import Action, Outcome
from db.base import now
from db.tables import Image, Report, Result, Study, StudyState
from node import reviews, routing
from node.config.peers import Route
from node.context import Node
from node.logs import log
from node.results.build import build_objects
from node.results.objects import Predecessor, ResultObject, SourceImage, Verification
from node.results.report import Report as Content
from node.sources import routes_of, source_images
from node.storage import NewFile

TWO_PATIENTS = "Another patient's images have the same Study Instance UID. Check them, then release the study."
INCOMPLETE = "Retention has deleted its earlier images. Fetch the study again, or release it to report on the rest."
FOR_REVIEW = "Its route holds results until a radiologist has reviewed them."


class _Outdated(Exception):
    """The study changed while its report was being made, or its turn hasn't come."""


@dataclass(frozen=True)
class _Version:
    """A report that has yet to be stored."""

    number: int
    digest: str
    verification: Verification | None
    images: Sequence[SourceImage]
    objects: Sequence[ResultObject]


def report(node: Node, claim: jobs.Claim) -> None:
    try:
        _report(node, claim)
    except _Outdated:
        with node.write() as session:
            jobs.finish(session, claim)
            studies.report_when_ready(session, session.get_one(Study, claim.subject))


def give_up(node: Node, claim: jobs.Claim, reason: str) -> None:
    with node.write() as session:
        jobs.finish(session, claim)
        study = session.get_one(Study, claim.subject)
        studies.enter(study, StudyState.FAILED, f"Its results couldn't be written. {reason}")
        node.record(session, Action.RESULT_CREATE, Outcome.FAILURE, study, reason=study.reason)


def _report(node: Node, claim: jobs.Claim) -> None:
    with node.database.read() as session:
        study = session.get_one(Study, claim.subject)
        _require_ready(session, study)
        images = studies.reported_images(session, study)
        hold = _hold(session, study, images)
        previous = studies.latest_report(session, studies.lineage(session, study))
        predecessor = _predecessor(previous)
    if hold:
        return _leave(node, claim, study, StudyState.HELD, hold)
    sources = source_images(node, images)
    routes = routes_of(node, images)
    content, verification = Content.of(sources, None), None
    if any(route.review for route in routes) and content.has_findings:
        with node.database.read() as session:
            verification = reviews.verification(session, study, content)
        if verification is None:
            return _leave(node, claim, study, StudyState.REVIEW, FOR_REVIEW)
        content = Content.of(sources, verification)
    digest, number = content.digest, previous.version + 1 if previous else 1
    if previous and (previous.study_id, previous.digest) == (study.id, digest):
        return _keep(node, claim, study, previous.id, routes)
    objects = build_objects(content, node.settings.results, version=number, predecessor=predecessor)
    if not objects:
        return _close(node, claim, study)
    return _publish(node, claim, study, _Version(number, digest, verification, sources, objects), routes)


def _require_ready(session: Session, study: Study) -> None:
    if study.state != StudyState.RECEIVING or study.quiet_at > now() or studies.is_analysing(session, study):
        raise _Outdated


def _hold(session: Session, study: Study, images: Sequence[Image]) -> str | None:
    if study.released or not images:
        return None
    if studies.has_other_patient(session, study):
        return TWO_PATIENTS
    return INCOMPLETE if any(image.deleted_at for image in images) else None


def _predecessor(previous: Report | None) -> Predecessor | None:
    results = previous.results if previous else ()
    return next((Predecessor(sr.series_uid, sr.sop_instance_uid) for sr in results if sr.kind == "sr"), None)


@contextmanager
def _outcome(node: Node, claim: jobs.Claim, seen: Study) -> Iterator[tuple[Session, Study]]:
    """The transaction that ends the job, provided that the study is still as it was `seen`."""
    with node.write() as session:
        study = session.get_one(Study, seen.id)
        _require_ready(session, study)
        if study.revision != seen.revision:
            raise _Outdated
        jobs.finish(session, claim)
        yield session, study
    log.info("Study %d is %s.", study.id, study.state)


def _leave(node: Node, claim: jobs.Claim, seen: Study, state: StudyState, reason: str) -> None:
    with _outcome(node, claim, seen) as (session, study):
        studies.enter(study, state, reason)
        node.record(session, Action.STUDY_HOLD, study=study, reason=reason)


def _close(node: Node, claim: jobs.Claim, seen: Study) -> None:
    with _outcome(node, claim, seen) as (session, study):
        studies.conclude(session, study)
        node.record(session, Action.STUDY_CLOSE, study=study, reason=studies.without_result(session, study)[1])


def _keep(node: Node, claim: jobs.Claim, seen: Study, report_id: int, routes: Sequence[Route]) -> None:
    """The last version still holds. A correction may have cancelled its delivery, or its routes may have changed."""
    with _outcome(node, claim, seen) as (session, study):
        report = session.get_one(Report, report_id)
        _queue(node, session, study, report.results, routes)
        reason = f"The result is the same as version {report.version}, so no new one is made."
        node.record(session, Action.STUDY_CLOSE, study=study, reason=reason)


def _queue(node: Node, session: Session, study: Study, results: Sequence[Result], routes: Sequence[Route]) -> None:
    for destination in routing.destinations(node.settings, routes):
        studies.send_unsent(session, study, destination.name, [r for r in results if r.kind in destination.kinds])
    studies.conclude(session, study)


def _publish(node: Node, claim: jobs.Claim, seen: Study, version: _Version, routes: Sequence[Route]) -> None:
    """Results are stored once, with their rows, so every retry sends the same bytes under the same UIDs."""
    with ExitStack() as undo:
        files = []
        for result in version.objects:
            files.append(file := node.folder.create("results"))
            undo.callback(file.discard)  # at once, since a full disk needs the room for the database
            result.dataset.save_as(file.stream, enforce_file_format=True)
            file.sync()
        with _outcome(node, claim, seen) as (session, study):
            results = _add_rows(node, session, study, version, files)
            studies.cancel_results(session, study, f"Version {version.number} replaced it before it was sent.")
            _queue(node, session, study, results, routes)
            undo.pop_all()
            for file in files:
                undo.callback(file.close)  # if the commit fails, `tidy` finds out whether it went through
        for file in files:
            file.keep()


def _add_rows(node: Node, session: Session, study: Study, version: _Version, files: Sequence[NewFile]) -> list[Result]:
    verifier = version.verification.name if version.verification else None
    row = Report(study_id=study.id, version=version.number, digest=version.digest, verified_by=verifier)
    models = {algorithm for image in version.images for algorithm in image.result.algorithms}
    for made, file in zip(version.objects, files, strict=True):
        dataset = made.dataset
        row.results.append(
            Result(
                kind=made.kind,
                sop_instance_uid=str(dataset.SOPInstanceUID),
                sop_class_uid=str(dataset.SOPClassUID),
                series_uid=str(dataset.SeriesInstanceUID),
                path=file.relative,
            )
        )
        facts = {"instance_uid": dataset.SOPInstanceUID, "details": {"kind": made.kind, "version": version.number}}
        node.record(session, Action.RESULT_CREATE, study=study, models=models, **facts)
    session.add(row)
    session.flush()
    return row.results
