"""The node's state at a glance."""

from typing import Literal

from fastapi import APIRouter, Response
from sqlalchemy import func, select

from db.tables import Study
from node import health
from node.console.activity import activity
from node.console.charts import Axes
from node.console.rendering import render
from node.console.visit import Admin

router = APIRouter()

PERIODS = {"day": ("24 hours", 1, 24), "week": ("7 days", 6, 28), "month": ("30 days", 24, 30)}
"""Each one's title, the hours in a slot, and the number of slots."""


@router.get("/overview")
def overview(visit: Admin, period: Literal["day", "week", "month"] = "day") -> Response:
    _, hours, count = PERIODS[period]
    with visit.node.database.read() as session:
        states = dict(session.execute(select(Study.state, func.count()).group_by(Study.state)).all())
        slots, whole = activity(session, hours, count)
    medians, slowest = ([slot.wait(share) for slot in slots] for share in (0.5, 0.95))
    return render(
        visit.request,
        "overview.html",
        problems=health.problems(visit.node),
        free_gb=visit.node.folder.free_bytes() / 1e9,
        states=states,
        periods=PERIODS,
        period=period,
        slots=slots,
        whole=whole,
        medians=medians,
        slowest=slowest,
        count_axes=Axes.fitting([slot.studies for slot in slots], least=2),
        wait_axes=Axes.fitting(slowest, least=1),
    )
