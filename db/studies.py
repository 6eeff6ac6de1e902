"""How a study moves between its states. Every function works inside the caller's write transaction."""

from collections.abc import Iterable

from sqlalchemy import bindparam, exists, or_, select
from sqlalchemy.orm import Session

from db import jobs
from db.base import now
from db.tables import CURRENT, Delivery, DeliveryState, Image, ImageState, Report, Result, Study, StudyState

UNFINISHED = (DeliveryState.PENDING, DeliveryState.SENT, DeliveryState.PARKED)
FOLLOW_DELIVERIES = (StudyState.DELIVERING, StudyState.PARKED, StudyState.DELIVERED, StudyState.STORED)
_WAITING = or_(Image.state == ImageState.RECEIVED, Image.state == ImageState.REPEATED)
_ANALYSING = select(exists().where(Image.study_id == bindparam("study"), _WAITING))


def enter(study: Study, state: StudyState, reason: str | None = None) -> None:
    study.state, study.reason, study.changed_at = state, reason, now()


def reopen(study: Study) -> None:
    """Its images have changed, or should be looked at again."""
    study.revision += 1
    study.deleted_at = None
    if study.state != StudyState.RECEIVING:
        enter(study, StudyState.RECEIVING)


def is_analysing(session: Session, study: Study) -> bool:
    return bool(session.scalar(_ANALYSING, {"study": study.id}))


def report_when_ready(session: Session, study: Study) -> None:
    """Queue the report for the end of the quiet period, unless an image is still waiting: the last one does it."""
    if study.state == StudyState.RECEIVING and not is_analysing(session, study):
        jobs.schedule(session, jobs.REPORT, study.id, study.priority, study.quiet_at)


def report_again(session: Session, study: Study) -> None:
    """Look at the study again, as after a review. A report that would say the same is not sent twice."""
    reopen(study)
    report_when_ready(session, study)


def reported_images(session: Session, study: Study) -> list[Image]:
    """The images that its report is about, in order of arrival. A scanner's own SR or PDF is not among them."""
    images = select(Image).where(Image.study_id == study.id, Image.state.in_(CURRENT), Image.result.is_not(None))
    return list(session.scalars(images.order_by(Image.id)))


def siblings(session: Session, study: Study) -> list[Study]:
    """Other patients' rows under the same Study Instance UID."""
    return list(session.scalars(select(Study).where(Study.study_uid == study.study_uid, Study.id != study.id)))


def has_other_patient(session: Session, study: Study) -> bool:
    others = select(Study.id).where(Study.study_uid == study.study_uid, Study.id != study.id)
    return bool(session.scalar(select(exists().where(Image.study_id.in_(others), Image.state.in_(CURRENT)))))


def lineage(session: Session, study: Study) -> list[Study]:
    """The study, and the rows that its images stood in before their patient was corrected."""
    own = select(Image.sop_instance_uid).where(Image.study_id == study.id, Image.state.in_(CURRENT))
    before = select(Image.study_id).where(Image.sop_instance_uid.in_(own), Image.state == ImageState.SUPERSEDED)
    return [study, *session.scalars(select(Study).where(Study.study_uid == study.study_uid, Study.id.in_(before)))]


def latest_report(session: Session, studies: Iterable[Study]) -> Report | None:
    reports = select(Report).where(Report.study_id.in_([study.id for study in studies]))
    return session.scalar(reports.order_by(Report.id.desc()).limit(1))


def send(session: Session, study: Study, destination: str, objects: Iterable[Result | Image]) -> int:
    """Put objects in a destination's outbox, and return how many."""
    deliveries = [
        Delivery(study_id=study.id, destination=destination, **{"result" if isinstance(o, Result) else "image": o})
        for o in objects
    ]
    if deliveries:
        session.add_all(deliveries)
        jobs.schedule(session, jobs.delivery_queue(destination), study.id, study.priority)
    return len(deliveries)


def send_unsent(session: Session, study: Study, destination: str, objects: Iterable[Result | Image]) -> None:
    """Put in a destination's outbox those of the objects that it has neither got nor is about to get."""

    def is_queued(each: Result | Image) -> bool:
        column = Delivery.result_id if isinstance(each, Result) else Delivery.image_id
        rows = select(Delivery.destination, Delivery.state).where(column == each.id)
        if isinstance(each, Result):  # results have no index of their own
            rows = rows.filter_by(study_id=study.id)
        return any(to == destination and state != DeliveryState.CANCELLED for to, state in session.execute(rows))

    send(session, study, destination, [each for each in objects if not (each.deleted_at or is_queued(each))])


def forward(session: Session, image: Image, destinations: Iterable[str]) -> None:
    for destination in destinations:
        send_unsent(session, image.study, destination, [image])


def forward_instead(session: Session, earlier: Image, later: Image) -> None:
    """An archive keeps the first copy of a UID that it gets, so one that has been replaced must not go ahead."""
    for delivery in session.scalars(select(Delivery).filter_by(image_id=earlier.id)).all():
        if delivery.state in UNFINISHED:
            delivery.state, delivery.reason = DeliveryState.CANCELLED, "A later copy has taken its place."
            forward(session, later, [delivery.destination])


def cancel_results(session: Session, study: Study, reason: str, destination: str | None = None) -> None:
    """Take its results out of one destination's outbox, or out of every one."""
    for delivery in session.scalars(select(Delivery).filter_by(study_id=study.id)):
        if delivery.result_id and delivery.state in UNFINISHED and destination in (None, delivery.destination):
            delivery.state, delivery.reason = DeliveryState.CANCELLED, reason


def follow_deliveries(session: Session, study: Study) -> None:
    if study.state in (*FOLLOW_DELIVERIES, StudyState.NO_RESULT):
        conclude(session, study)


def conclude(session: Session, study: Study) -> None:
    """Set the state of a study whose report has been made, or needn't be."""
    rows = session.execute(
        select(Delivery.state, Delivery.destination, Delivery.reason, Delivery.result_id).filter_by(study_id=study.id)
    ).all()
    if parked := [row for row in rows if row.state == DeliveryState.PARKED]:
        enter(study, StudyState.PARKED, f"{parked[0].destination}: {parked[0].reason}")
    elif waiting := [row for row in rows if row.state in UNFINISHED]:
        troubles = (f"{row.destination}: {row.reason}" for row in waiting if row.reason)
        enter(study, StudyState.DELIVERING, next(troubles, None))
    elif not ((report := latest_report(session, [study])) and reported_images(session, study)):
        enter(study, *without_result(session, study))
    elif {row.result_id for row in rows if row.state == DeliveryState.DELIVERED} & {each.id for each in report.results}:
        enter(study, StudyState.DELIVERED)
    else:
        enter(study, StudyState.STORED, "No destination takes its results.")


def without_result(session: Session, study: Study) -> tuple[StudyState, str]:
    """The state of a study that has nothing to report, and why."""
    if images := reported_images(session, study):
        if all(image.state == ImageState.FAILED for image in images):
            return StudyState.FAILED, f"No image could be read. {images[0].reason}"
        if len(reasons := {image.reason for image in images}) == 1 and None not in reasons:
            return StudyState.NO_RESULT, f"Every image was skipped. {images[0].reason}"
        return StudyState.NO_RESULT, "No image shows a liver or a kidney that could be analysed."
    states = set(session.scalars(select(Image.state).filter_by(study_id=study.id).distinct()))
    if ImageState.SUPERSEDED in states:
        return StudyState.SUPERSEDED, "Its images came again under a corrected patient or study."
    if ImageState.CONFLICT in states:
        return StudyState.NO_RESULT, "Its images have the UIDs of earlier ones, and other content."
    return StudyState.NO_RESULT, "It has no ultrasound image."
