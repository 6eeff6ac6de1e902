"""Studies, their images and results, and the work that is owed on them.

The values of the enumerations are stored, so they are never renamed. Paths are relative to the data folder.
"""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, ForeignKey, Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column, relationship

from db.base import Base, now

_ON_DISK = text("deleted_at IS NULL")


class StudyState(StrEnum):
    RECEIVING = "receiving"
    """Images are arriving or being analysed, or the quiet period is running."""
    HELD = "held"
    """An administrator must look at it."""
    REVIEW = "review"
    """A radiologist must look at it."""
    DELIVERING = "delivering"
    PARKED = "parked"
    """A destination refused something, or stayed away for too long."""
    DELIVERED = "delivered"
    STORED = "stored"
    """It has results, and no destination takes them."""
    NO_RESULT = "no_result"
    FAILED = "failed"
    SUPERSEDED = "superseded"
    """Every image came again under a corrected patient or study."""


class ImageState(StrEnum):
    RECEIVED = "received"
    REPEATED = "repeated"
    """It has an earlier image's UID and other bytes, and waits to be compared with that image."""
    ANALYSED = "analysed"
    SKIPPED = "skipped"
    FAILED = "failed"
    SUPERSEDED = "superseded"
    CONFLICT = "conflict"
    """It has an earlier image's UID and other content. It is kept, and left out of reports."""


CURRENT = (ImageState.RECEIVED, ImageState.ANALYSED, ImageState.SKIPPED, ImageState.FAILED)
"""The states of the images that a report is about."""


class DeliveryState(StrEnum):
    PENDING = "pending"
    SENT = "sent"
    """The destination has it, and has yet to commit to keeping it."""
    DELIVERED = "delivered"
    PARKED = "parked"
    CANCELLED = "cancelled"


class Study(Base):
    """One patient's images under one Study Instance UID. Two patients under one UID are two rows."""

    __tablename__ = "studies"
    __table_args__ = (
        Index(None, "state", "changed_at"),
        # Retention looks only at the studies that still have files, however many it has been through before.
        Index("ix_studies_on_disk", "state", "changed_at", sqlite_where=_ON_DISK, postgresql_where=_ON_DISK),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    study_uid: Mapped[str] = mapped_column(index=True)
    patient_id: Mapped[str] = mapped_column(index=True, default="")
    patient_name: Mapped[str] = mapped_column(default="")
    issuer: Mapped[str] = mapped_column(default="")
    birth_date: Mapped[str] = mapped_column(default="")
    accession_number: Mapped[str] = mapped_column(index=True, default="")
    description: Mapped[str] = mapped_column(default="")
    study_date: Mapped[str] = mapped_column(default="")
    calling_ae: Mapped[str] = mapped_column(default="")
    route: Mapped[str | None]
    priority: Mapped[int] = mapped_column(default=0)

    state: Mapped[str] = mapped_column(default=StudyState.RECEIVING)
    reason: Mapped[str | None]
    revision: Mapped[int] = mapped_column(default=0)
    """Counts the changes to its images, so that work begun on an earlier set is noticed and done again."""
    released: Mapped[bool] = mapped_column(default=False)
    """An administrator has lifted a hold, and no new image has come since."""
    object_count: Mapped[int] = mapped_column(default=0)

    received_at: Mapped[datetime] = mapped_column(index=True, default=now)
    quiet_at: Mapped[datetime] = mapped_column(default=now)
    """When the quiet period ends."""
    last_received_at: Mapped[datetime] = mapped_column(default=now)
    changed_at: Mapped[datetime] = mapped_column(default=now)
    """When it entered its state."""
    retention_checked_at: Mapped[datetime | None]
    deleted_at: Mapped[datetime | None]
    """When retention deleted its files. The rows stay."""

    images: Mapped[list["Image"]] = relationship(back_populates="study", order_by="Image.id")
    reports: Mapped[list["Report"]] = relationship(back_populates="study", order_by="Report.id")
    deliveries: Mapped[list["Delivery"]] = relationship(back_populates="study", order_by="Delivery.id")

    @property
    def identity(self) -> dict[str, Any]:
        """What every audit event about this study carries."""
        return {"patient_id": self.patient_id, "accession_number": self.accession_number, "study_uid": self.study_uid}


class Image(Base):
    """A received object, whether or not it has pixels. `result` is a `models.findings.ImageResult`."""

    __tablename__ = "images"
    # A number is never used twice, though a repeated image's row is deleted.
    __table_args__ = (Index(None, "study_id", "state"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    sop_instance_uid: Mapped[str] = mapped_column(index=True)
    sop_class_uid: Mapped[str]
    series_uid: Mapped[str] = mapped_column(default="")
    path: Mapped[str] = mapped_column(unique=True)
    size: Mapped[int] = mapped_column(default=0)
    scanner: Mapped[str] = mapped_column(default="")
    """Manufacturer and model."""
    station: Mapped[str] = mapped_column(default="")
    calling_ae: Mapped[str] = mapped_column(default="")
    called_ae: Mapped[str] = mapped_column(default="")
    from_archive: Mapped[bool] = mapped_column(default=False)
    route: Mapped[str | None]

    state: Mapped[str] = mapped_column(default=ImageState.RECEIVED)
    reason: Mapped[str | None]
    result: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    received_at: Mapped[datetime] = mapped_column(index=True, default=now)
    analysed_at: Mapped[datetime | None]
    deleted_at: Mapped[datetime | None]

    study: Mapped[Study] = relationship(back_populates="images")


class Report(Base):
    """One version of a study's results. `digest` stands for what it says."""

    __tablename__ = "reports"
    __table_args__ = (UniqueConstraint("study_id", "version"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"))
    version: Mapped[int]
    digest: Mapped[str]
    verified_by: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(index=True, default=now)

    study: Mapped[Study] = relationship(back_populates="reports")
    results: Mapped[list["Result"]] = relationship(back_populates="report", order_by="Result.id")


class Result(Base):
    """A stored SR, SEG or key image."""

    __tablename__ = "results"

    id: Mapped[int] = mapped_column(primary_key=True)
    report_id: Mapped[int] = mapped_column(ForeignKey("reports.id"), index=True)
    kind: Mapped[str]
    sop_instance_uid: Mapped[str] = mapped_column(unique=True)
    sop_class_uid: Mapped[str]
    series_uid: Mapped[str]
    path: Mapped[str] = mapped_column(unique=True)
    deleted_at: Mapped[datetime | None]

    report: Mapped[Report] = relationship(back_populates="results")


class Delivery(Base):
    """The outbox: one result, or one forwarded image, for one destination."""

    __tablename__ = "deliveries"
    __table_args__ = (Index(None, "state", "destination"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id"), index=True)
    destination: Mapped[str]
    result_id: Mapped[int | None] = mapped_column(ForeignKey("results.id"))
    image_id: Mapped[int | None] = mapped_column(ForeignKey("images.id"), index=True)

    state: Mapped[str] = mapped_column(default=DeliveryState.PENDING)
    reason: Mapped[str | None]
    attempts: Mapped[int] = mapped_column(default=0)
    transaction_uid: Mapped[str | None] = mapped_column(index=True)
    """Of the request for storage commitment."""
    queued_at: Mapped[datetime] = mapped_column(default=now)
    delivered_at: Mapped[datetime | None]

    study: Mapped[Study] = relationship(back_populates="deliveries")
    result: Mapped[Result | None] = relationship(lazy="joined")
    image: Mapped[Image | None] = relationship(lazy="joined")

    @property
    def object(self) -> Result | Image:
        sent = self.result or self.image
        assert sent is not None
        return sent

    @property
    def kind(self) -> str:
        return self.result.kind if self.result else "original"


class Job(Base):
    """Work that is owed. The row goes when the work is done. `subject` is a row's number: see `db.jobs`."""

    __tablename__ = "jobs"
    __table_args__ = (UniqueConstraint("queue", "subject"), Index(None, "queue", "run_at"))

    id: Mapped[int] = mapped_column(primary_key=True)
    queue: Mapped[str]
    subject: Mapped[int]
    priority: Mapped[int] = mapped_column(default=0)
    run_at: Mapped[datetime] = mapped_column(default=now)
    attempts: Mapped[int] = mapped_column(default=0)
    lease: Mapped[str | None]
    lease_until: Mapped[datetime | None]


Index("ix_jobs_order", Job.queue, Job.priority.desc(), Job.id)


class Part(Base):
    """A running listener or worker, for the readiness check."""

    __tablename__ = "parts"

    process: Mapped[str] = mapped_column(primary_key=True)
    duty: Mapped[str] = mapped_column(primary_key=True)
    seen_at: Mapped[datetime]
