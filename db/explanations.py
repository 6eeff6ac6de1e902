"""Grad-CAM pictures that a reader has asked for. They are made by the image's job in the analysis queue."""

from datetime import datetime, timedelta

from sqlalchemy import ForeignKey, delete, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from db import jobs
from db.base import Base, now
from db.tables import Image

KEPT = timedelta(hours=1)
PRIORITY = 1000
"""Above every route's, since a person is waiting."""


class Explanation(Base):
    """`finding` is a place in the image's list. While there is neither `picture` nor `error`, it is being made."""

    __tablename__ = "explanations"

    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"), primary_key=True)
    finding: Mapped[int] = mapped_column(primary_key=True)
    asked_at: Mapped[datetime]
    picture: Mapped[bytes | None]
    error: Mapped[str | None]


def ask(session: Session, image: Image, finding: int) -> None:
    session.merge(Explanation(image_id=image.id, finding=finding, asked_at=now(), picture=None, error=None))
    jobs.schedule(session, jobs.ANALYSE, image.id, PRIORITY)


def current(session: Session, image: Image) -> list[Explanation]:
    """Those asked for since its last analysis, before which the places meant other findings."""
    rows = select(Explanation).where(Explanation.image_id == image.id, Explanation.asked_at >= image.analysed_at)
    return list(session.scalars(rows))


def waiting(session: Session, image: Image) -> list[Explanation]:
    return [row for row in current(session, image) if not (row.picture or row.error)]


def expire(session: Session) -> None:
    session.execute(delete(Explanation).where(Explanation.asked_at < now() - KEPT))
