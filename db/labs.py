"""Laboratory results, as they came. Rows are only added: which of them stand is worked out when they are read."""

from datetime import datetime

from sqlalchemy import delete, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from db.base import Base


class Lab(Base):
    """`value` is in the models' unit. It is None where a result was withdrawn or couldn't be read."""

    __tablename__ = "labs"

    id: Mapped[int] = mapped_column(primary_key=True)
    patient_id: Mapped[str] = mapped_column(index=True)
    issuer: Mapped[str]
    birth_date: Mapped[str]
    """As DICOM writes it, or empty."""
    test: Mapped[str]
    value: Mapped[float | None]
    bound: Mapped[str]
    taken_at: Mapped[datetime] = mapped_column(index=True)
    order_number: Mapped[str]
    amends: Mapped[bool]
    """It corrects or withdraws a result, and so outranks the original however often that is sent again."""
    reported_at: Mapped[datetime]


def labs_of(session: Session, patient_id: str) -> list[Lab]:
    return list(session.scalars(select(Lab).filter_by(patient_id=patient_id).order_by(Lab.id)))


def delete_before(session: Session, moment: datetime) -> None:
    session.execute(delete(Lab).where(Lab.taken_at < moment))
