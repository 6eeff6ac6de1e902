"""What an administrator can do about a study. Each function audits itself, and raises NodeError if it can't be done."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from db import jobs, studies
from db.audit.actions import Action
from db.base import now
from db.tables import CURRENT, Delivery, DeliveryState, ImageState, Study, StudyState
from node import routing
from node.config.values import nearest
from node.context import Node, Person
from node.errors import NodeError
from node.sources import choose_route, routes_of

_DELETED = "Retention has deleted the study's files: use `sononode fetch` to get it again."


def retry(node: Node, by: Person, study_id: int | None = None, destination: str | None = None) -> int:
    """Send what is parked or waiting now, and return how many objects that is.

    What the configuration no longer wants, for its kind or its destination, is cancelled instead.
    """
    wanted = {name: value for name, value in {"study_id": study_id, "destination": destination}.items() if value}
    with node.database.read() as session:
        unfinished = select(Delivery).filter_by(**wanted).where(Delivery.state.in_(studies.UNFINISHED))
        ids = session.scalars(unfinished.with_only_columns(Delivery.study_id).distinct()).all()
    if destination and not ids:
        _require_known(node, destination)
    count = 0
    for each in ids:  # a transaction each, so that the listener never waits behind a week's backlog
        with node.write() as session:
            study = _study(session, each)
            deliveries = session.scalars(unfinished.where(Delivery.study_id == each)).all()
            queued = sum(_queue_again(node, session, delivery) for delivery in deliveries)
            studies.follow_deliveries(session, study)
            details = {"objects": queued, "cancelled": len(deliveries) - queued}
            node.record(session, Action.DELIVERY_RETRY, study=study, by=by, destination=destination, details=details)
        count += queued
    return count


def _queue_again(node: Node, session: Session, delivery: Delivery) -> bool:
    destination = node.settings.destination(delivery.destination)
    if destination is None or (delivery.result and delivery.kind not in destination.kinds):
        delivery.state, delivery.reason = DeliveryState.CANCELLED, "The configuration no longer sends it there."
        if destination is None:
            jobs.drop(session, jobs.delivery_queue(delivery.destination), delivery.study_id)
        return False
    if delivery.state == DeliveryState.PARKED:
        delivery.state, delivery.reason, delivery.attempts, delivery.queued_at = DeliveryState.PENDING, None, 0, now()
    jobs.schedule(session, jobs.delivery_queue(destination.name), delivery.study_id, delivery.study.priority)
    return True


def resend(node: Node, by: Person, study_id: int, destination: str | None = None) -> int:
    """Send its latest results again, as they are, to one destination or to those of its routes."""
    if destination:
        _require_known(node, destination)
    with node.database.read() as session:
        routes = routes_of(node, studies.reported_images(session, _study(session, study_id)))
    targets = routing.destinations(node.settings, routes)
    if destination:
        targets = [each for each in node.settings.destinations if each.name == destination]
    with node.write() as session:
        study = _study(session, study_id)
        report = studies.latest_report(session, [study])
        if report is None:
            raise NodeError("The study has no results to send.")
        if any(result.deleted_at for result in report.results):
            raise NodeError(_DELETED)
        if study.state not in studies.FOLLOW_DELIVERIES:
            raise NodeError(f"The study is {study.state.replace('_', ' ')}, so its last results may be out of date.")
        count = 0
        for target in targets:
            studies.cancel_results(session, study, "It was queued again.", target.name)
            count += studies.send(session, study, target.name, [r for r in report.results if r.kind in target.kinds])
        if not count:
            raise NodeError("No destination takes the study's results: name one, or add one to its route.")
        studies.conclude(session, study)
        details = {"version": report.version, "objects": count}
        node.record(session, Action.STUDY_RESEND, study=study, by=by, destination=destination, details=details)
    return count


def reprocess(node: Node, by: Person, study_id: int) -> int:
    """Analyse its images again under today's routes and models, behind live studies. Returns how many there are.

    Each object is also forwarded to where its route now asks, unless it has been already.
    """
    with node.database.read() as session:
        study = _study(session, study_id)
        images, objects = studies.reported_images(session, study), study.images
    if any(image.deleted_at for image in images):
        raise NodeError(_DELETED)
    if not images:
        raise NodeError("The study has no ultrasound image that has been analysed.")
    routes = {image.id: choose_route(node, image) for image in objects}
    with node.write() as session:
        study = _study(session, study_id)
        if study.deleted_at:
            raise NodeError(_DELETED)
        studies.reopen(study)
        for image in studies.reported_images(session, study):
            if image.id in routes:
                route = routes[image.id]
                image.state, image.route = ImageState.RECEIVED, route.name if route else None
                study.route, study.priority = image.route, routing.priority(route, back_fill=True)
                jobs.schedule(session, jobs.ANALYSE, image.id, study.priority)
        for image in study.images:
            if image.state in CURRENT and (route := routes.get(image.id)):
                studies.forward(session, image, route.forward)
        node.record(session, Action.STUDY_REPROCESS, study=study, by=by, details={"images": len(images)})
    return len(images)


def release(node: Node, by: Person, study_id: int) -> None:
    """Lift the hold on one patient's part of a study, which then gets a report of its own."""
    with node.write() as session:
        study = _study(session, study_id)
        if study.state != StudyState.HELD:
            raise NodeError(f"The study isn't held: it is {study.state.replace('_', ' ')}.")
        node.record(session, Action.STUDY_RELEASE, study=study, by=by, reason=study.reason)
        study.released = True
        studies.report_again(session, study)


def _study(session: Session, study_id: int) -> Study:
    if study := session.get(Study, study_id):
        return study
    raise NodeError(f"There is no study {study_id}.")


def _require_known(node: Node, destination: str) -> None:
    names = [each.name for each in node.settings.destinations]
    if destination not in names:
        hint = f"did you mean {nearest(destination, names)!r}?" if names else "none is configured."
        raise NodeError(f"There is no destination {destination!r}: {hint}")
