"""The trail's tables. They are written with SQLAlchemy Core, since an event is never changed."""

from sqlalchemy import BigInteger, Column, Index, Integer, Table, Text, text

from db.base import Base, UtcTime

events = Table(
    "audit_events",
    Base.metadata,
    # Counted by the writer, with no gaps. SQLite keeps rows in the order of a key only if its type is INTEGER.
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True, autoincrement=False),
    # Microseconds since 1970 UTC: an integer reads back the same, and so signs the same, on every database.
    Column("time_us", BigInteger, nullable=False),
    Column("action", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("actor", Text),
    Column("ae_title", Text),
    Column("address", Text),
    Column("patient_id", Text),
    Column("accession_number", Text),
    Column("study_uid", Text),
    Column("instance_uid", Text),
    Column("destination", Text),
    Column("models", Text),
    Column("reason", Text),
    Column("details", Text),
    Column("host", Text, nullable=False),
    Column("key_id", Text, nullable=False),
    Column("mac", Text, nullable=False),
)

Index("ix_audit_events_time_us", events.c.time_us)
Index("ix_audit_events_action", events.c.action, events.c.id)
for _name in ("actor", "ae_title", "patient_id", "accession_number", "study_uid"):
    _known = text(f"{_name} IS NOT NULL")
    Index(f"ix_audit_events_{_name}", events.c[_name], events.c.id, sqlite_where=_known, postgresql_where=_known)

UNSUCCESSFUL = text("outcome <> 'success'")
Index("ix_audit_events_unsuccessful", events.c.id, sqlite_where=UNSUCCESSFUL, postgresql_where=UNSUCCESSFUL)

# One event in a hundred. Joining '' keeps the planner from choosing the action's index, which has every SEG too.
REPORTS = text("""action || '' = 'result.create' AND details LIKE '%"kind":"sr"%'""")
Index("ix_audit_events_reports", events.c.id, sqlite_where=REPORTS, postgresql_where=REPORTS)

forwarding = Table(
    "audit_forwarding",
    Base.metadata,
    Column("repository", Text, primary_key=True),
    # The last event that the repository took.
    Column("last_id", BigInteger, nullable=False),
    Column("last_time_us", BigInteger, nullable=False),
    # One process forwards at a time.
    Column("holder", Text),
    Column("held_until", UtcTime),
    Column("trouble", Text),
)
