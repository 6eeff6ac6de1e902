"""What is waiting, what is parked, and the destinations that it is for. Studies go by number here, not by patient."""

from fastapi import APIRouter, HTTPException, Response
from sqlalchemy import func, select

from db import jobs
from db.audit.actions import Action
from db.audit.query import Query, page
from db.audit.trail import storable
from db.studies import UNFINISHED
from db.tables import Delivery, DeliveryState
from node import mending
from node.console.pages.studies import PAGE
from node.console.rendering import counted, render
from node.console.visit import Admin
from node.delivery.peers import echo
from node.errors import NodeError

router = APIRouter()


@router.get("/queues")
def queues(visit: Admin) -> Response:
    troubled = (
        select(Delivery.study_id, Delivery.destination, Delivery.state, Delivery.reason)
        .add_columns(func.count().label("objects"), func.min(Delivery.queued_at).label("queued_at"))
        .where(Delivery.state.in_(UNFINISHED), Delivery.reason.is_not(None))
        .group_by(Delivery.study_id, Delivery.destination, Delivery.state, Delivery.reason)
    )
    with visit.node.database.read() as session:
        backlogs = {backlog.queue: backlog for backlog in jobs.backlogs(session)}
        total = session.scalar(select(func.count()).select_from(troubled.subquery()))
        parked_first = troubled.order_by(Delivery.state != DeliveryState.PARKED, Delivery.study_id)
        rows = session.execute(parked_first.limit(PAGE)).all()
    names = [jobs.ANALYSE, jobs.REPORT, *(jobs.delivery_queue(each.name) for each in visit.node.settings.destinations)]
    backlogs = {name: jobs.Backlog(name, 0, 0) for name in names} | backlogs
    listed = [(backlog, jobs.destination_of(name)) for name, backlog in backlogs.items()]
    return render(visit.request, "queues.html", backlogs=listed, troubled=rows, total=total)


@router.post("/queues")
def retry(visit: Admin) -> Response:
    try:
        number = mending.retry(visit.node, visit.person, None, storable(visit.form.get("destination")))
    except NodeError as error:
        return visit.redirect("/queues", str(error), good=False)
    return visit.redirect("/queues", f"Trying {counted(number, 'delivery')} again.")


@router.get("/destinations")
def destinations(visit: Admin) -> Response:
    rows = []
    with visit.node.database.read() as session:
        for destination in visit.node.settings.destinations:
            own = Delivery.destination == destination.name
            count = select(func.count()).where(own)
            delivered = select(Delivery.delivered_at).where(own, Delivery.state == DeliveryState.DELIVERED)
            echoes = Query(action=Action.DESTINATION_ECHO, destination=destination.name)
            rows.append(
                {
                    "destination": destination,
                    "counts": {state: session.scalar(count.where(Delivery.state == state)) for state in UNFINISHED},
                    "delivered_at": session.scalar(delivered.order_by(Delivery.id.desc()).limit(1)),
                    "echoes": page(session.connection(), echoes, limit=1),
                }
            )
    return render(visit.request, "destinations.html", rows=rows)


@router.post("/destinations")
def echo_destination(visit: Admin) -> Response:
    if (destination := visit.node.settings.destination(visit.form.get("destination", ""))) is None:
        raise HTTPException(404, "There is no such destination.")
    fault = echo(visit.node, destination, visit.person)
    notice = f"{destination.name}: {fault}" if fault else f"{destination.name} answered."
    return visit.redirect("/destinations", notice, good=not fault)
