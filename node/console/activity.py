"""How many studies came, and how soon their reports were delivered."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from math import ceil

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from db.base import now
from db.tables import Delivery, Report, Result, Study


@dataclass
class Slot:
    """The studies that began to arrive in one span of time. `waits` are in seconds."""

    start: datetime
    studies: int = 0
    objects: int = 0
    waits: list[float] = field(default_factory=list)

    def wait(self, share: float) -> float | None:
        """The time within which that share of the reports was delivered."""
        return sorted(self.waits)[ceil(share * len(self.waits)) - 1] if self.waits else None


def activity(session: Session, hours: int, count: int) -> tuple[list[Slot], Slot]:
    """`count` slots of so many hours, the last of them still running, and their sum.

    A wait runs from the end of the quiet period to the first delivery of an SR. One that includes a review is left out.
    """
    local, span = now().astimezone(), timedelta(hours=hours)
    first = local.replace(hour=local.hour // hours * hours, minute=0, second=0, microsecond=0) - (count - 1) * span
    delivered = (
        select(func.min(Delivery.delivered_at))
        .join(Result, Result.id == Delivery.result_id)
        .join(Report, Report.id == Result.report_id)
        .where(Delivery.study_id == Study.id, Delivery.delivered_at >= Study.quiet_at)
        .where(Result.kind == "sr", Report.verified_by.is_(None))
        .scalar_subquery()
    )
    studies = select(Study.received_at, Study.object_count, Study.quiet_at, delivered).where(Study.received_at >= first)
    slots, whole = [Slot(first + index * span) for index in range(count)], Slot(first)
    for received_at, objects, quiet_at, delivered_at in session.execute(studies):
        for slot in (whole, slots[min((received_at - first) // span, count - 1)]):
            slot.studies += 1
            slot.objects += objects
            if delivered_at:
                slot.waits.append((delivered_at - quiet_at).total_seconds())
    return slots, whole
