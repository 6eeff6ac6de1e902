"""Radiologists' decisions on findings, and the acceptance rates that they add up to."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from math import sqrt

from sqlalchemy import ForeignKey, func, select
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from db.base import Base, now
from db.tables import Study

RECENT_WEEKS = 4
WEEKS = 26
_Z = 1.96


class Review(Base):
    """One person's decisions on one study. `digest` stands for the unverified report that they were shown."""

    __tablename__ = "reviews"

    id: Mapped[int] = mapped_column(primary_key=True)
    study_id: Mapped[int] = mapped_column(ForeignKey(Study.id), index=True)
    user_name: Mapped[str]
    full_name: Mapped[str]
    digest: Mapped[str]
    verifies: Mapped[bool]
    """They were told that the report would go out in their name."""
    signed_at: Mapped[datetime] = mapped_column(default=now)

    decisions: Mapped[list["Decision"]] = relationship(lazy="selectin")


class Decision(Base):
    """`key` is that of the report's entry, and `model` a name and a version."""

    __tablename__ = "decisions"

    review_id: Mapped[int] = mapped_column(ForeignKey("reviews.id"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    accepted: Mapped[bool]
    kind: Mapped[str]
    model: Mapped[str]
    scanner: Mapped[str]


def latest_review(session: Session, study: Study) -> Review | None:
    return session.scalar(select(Review).filter_by(study_id=study.id).order_by(Review.id.desc()).limit(1))


@dataclass
class Rate:
    accepted: int = 0
    decided: int = 0

    @property
    def share(self) -> float | None:
        return self.accepted / self.decided if self.decided else None

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which is from 0 to 1 with no decisions."""
        spread = _Z * sqrt(self.accepted * (1 - (self.share or 0)) + _Z**2 / 4)
        middle, weight = self.accepted + _Z**2 / 2, self.decided + _Z**2
        return max((middle - spread) / weight, 0), min((middle + spread) / weight, 1)


@dataclass
class Trend:
    """A rate for each week, oldest first. The last week ends now."""

    weeks: list[Rate] = field(default_factory=lambda: [Rate() for _ in range(WEEKS)])

    @property
    def recent(self) -> Rate:
        return _total(self.weeks[-RECENT_WEEKS:])

    @property
    def earlier(self) -> Rate:
        return _total(self.weeks[:-RECENT_WEEKS])

    @property
    def has_fallen(self) -> bool:
        """Only when the two intervals don't touch, since many rows are watched at once."""
        return self.recent.interval[1] < self.earlier.interval[0]


def _total(rates: Sequence[Rate]) -> Rate:
    return Rate(sum(rate.accepted for rate in rates), sum(rate.decided for rate in rates))


Trends = dict[tuple[str, str], Trend]


def acceptance(session: Session) -> tuple[Trends, Trends]:
    """By kind of finding and model, and by kind and scanner. Only each study's latest review counts."""
    end, week = now(), timedelta(weeks=1)
    latest = select(func.max(Review.id)).where(Review.signed_at > end - WEEKS * week).group_by(Review.study_id)
    decided = select(Review.signed_at, Decision.accepted, Decision.kind, Decision.model, Decision.scanner)
    by_model: Trends = defaultdict(Trend)
    by_scanner: Trends = defaultdict(Trend)
    for at, accepted, kind, model, scanner in session.execute(decided.join(Decision).where(Review.id.in_(latest))):
        for trend in (by_model[kind, model], by_scanner[kind, scanner]):
            rate = trend.weeks[-1 - max((end - at) // week, 0)]
            rate.accepted += accepted
            rate.decided += 1
    return dict(sorted(by_model.items())), dict(sorted(by_scanner.items()))
