"""Deleting files when their time is up, but never what may be the only copy. The rows and the audit trail stay."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from sqlalchemy import and_, exists, or_, select
from sqlalchemy.orm import Session, aliased

from db import studies
from db.audit.actions import Action, Outcome
from db.base import now
from db.tables import DeliveryState, Image, ImageState, Result, Study, StudyState
from node.config.settings import RetentionSettings
from node.context import Node
from node.delivery.faults import PeerFault
from node.delivery.peers import instances_at

BATCH = 50
LOOK_AGAIN = timedelta(days=1)
ONLY_COPY = "Kept: no archive is known to have {count} of its images."


def clocks(retention: RetentionSettings) -> dict[StudyState, float]:
    """A study in any other state still owes someone something, or has the only copy of its results."""
    return {
        StudyState.DELIVERED: retention.delivered_days,
        StudyState.NO_RESULT: retention.no_result_days,
        StudyState.SUPERSEDED: retention.superseded_days,
        StudyState.FAILED: retention.failed_days,
    }


def expire(node: Node, stopping: Callable[[], bool] = bool) -> None:
    for state, days in clocks(node.settings.retention).items():
        due = select(Study).where(
            Study.state == state,
            Study.changed_at <= now() - timedelta(days=min(days, 36_500)),
            Study.deleted_at.is_(None),
            or_(Study.retention_checked_at.is_(None), Study.retention_checked_at < now() - LOOK_AGAIN),
        )
        while not stopping():
            with node.database.read() as session:
                batch = session.scalars(due.limit(BATCH)).all()
            if not batch:
                break
            for study in batch:
                _expire(node, study)
            tidy(node)


def _expire(node: Node, seen: Study) -> None:
    with node.database.read() as session:
        doubtful = _doubtful(session.get_one(Study, seen.id), _contested(session, seen))
    confirmed = _confirm(node, seen, doubtful)
    with node.write() as session:
        study = session.get_one(Study, seen.id)
        study.retention_checked_at = now()
        owing = any(delivery.state in studies.UNFINISHED for delivery in study.deliveries)
        if owing or study.deleted_at or study.changed_at != seen.changed_at or studies.is_analysing(session, study):
            return
        contested = _contested(session, study)
        if unsafe := [image for image in _doubtful(study, contested) if image.id not in confirmed - contested]:
            if not seen.retention_checked_at:
                reason = ONLY_COPY.format(count=len(unsafe))
                node.record(session, Action.STUDY_DELETE, Outcome.REFUSED, study, reason=reason)
            return
        _delete(node, session, study)


def _contested(session: Session, study: Study) -> set[int]:
    """Its images whose UID has come with two contents. An archive that has the UID may have kept either."""
    rival = aliased(Image)
    replaced = and_(rival.state == ImageState.SUPERSEDED, rival.result["status"].as_string() == ImageState.FAILED)
    pairs = select(Image.id).filter_by(study_id=study.id).join(rival, rival.sop_instance_uid == Image.sop_instance_uid)
    return set(session.scalars(pairs.where(or_(rival.state == ImageState.CONFLICT, replaced))))


def _doubtful(study: Study, contested: set[int]) -> list[Image]:
    """The images that no archive sent, and that live on neither at a destination nor in a later copy."""
    elsewhere = {delivery.image_id for delivery in study.deliveries if delivery.state == DeliveryState.DELIVERED}
    elsewhere |= {image.id for image in study.images if image.state == ImageState.SUPERSEDED}
    elsewhere -= contested
    return [image for image in study.images if not (image.deleted_at or image.from_archive or image.id in elsewhere)]


def _confirm(node: Node, study: Study, images: Sequence[Image]) -> set[int]:
    """Those of the images that the archive says it has."""
    destination = node.settings.destination(node.settings.retention.confirm_at or "")
    if not (images and destination):
        return set()
    try:
        there = instances_at(node.settings, destination, study.study_uid, {image.series_uid for image in images})
    except PeerFault as fault:
        node.note(Action.STUDY_CONFIRM, Outcome.FAILURE, study, reason=str(fault), **destination.audited)
        return set()
    found = {image.id for image in images if image.sop_instance_uid in there}
    details = {"asked": len(images), "confirmed": len(found)}
    node.note(Action.STUDY_CONFIRM, study=study, details=details, **destination.audited)
    return found


def _delete(node: Node, session: Session, study: Study) -> None:
    images = [image for image in study.images if not image.deleted_at]
    results = [result for report in study.reports for result in report.results if not result.deleted_at]
    study.deleted_at, study.retention_checked_at = now(), None
    rows: list[Image | Result] = [*images, *results]
    for row in rows:
        row.deleted_at = study.deleted_at
        node.folder.condemn(row.path)
    days = clocks(node.settings.retention)[StudyState(study.state)]
    reason = f"It had been {study.state.replace('_', ' ')} for {days:g} days."
    details = {"images": len(images), "results": len(results)}
    node.record(session, Action.STUDY_DELETE, study=study, reason=reason, details=details)


def tidy(node: Node) -> None:
    """Delete the files that were condemned, or that a dead process had yet to acknowledge."""

    def belongs(path: str) -> bool:
        table: type[Image | Result] = Image if path.startswith("images") else Result
        with node.write() as session:  # waits for a commit that is still in doubt
            return bool(session.scalar(select(exists().where(table.path == path, table.deleted_at.is_(None)))))

    node.folder.tidy(belongs)
