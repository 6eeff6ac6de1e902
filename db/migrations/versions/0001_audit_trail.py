"""The audit trail, the triggers that keep it append-only, and the view for those who query it directly."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

REFUSAL = "'the audit trail is append-only'"
REFUSE = f"BEGIN SELECT RAISE(ABORT, {REFUSAL}); END"
TRIGGERS = {
    "sqlite": [
        f"CREATE TRIGGER audit_no_update BEFORE UPDATE ON audit_events {REFUSE}",
        f"CREATE TRIGGER audit_no_delete BEFORE DELETE ON audit_events {REFUSE}",
        # INSERT OR REPLACE removes the old row without firing a delete trigger.
        "CREATE TRIGGER audit_no_replace BEFORE INSERT ON audit_events"
        f" WHEN NEW.id <= (SELECT max(id) FROM audit_events) {REFUSE}",
    ],
    "postgresql": [
        "CREATE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql"
        f" AS $$ BEGIN RAISE EXCEPTION {REFUSAL}; END $$",
        "CREATE TRIGGER audit_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_events"
        " FOR EACH STATEMENT EXECUTE FUNCTION audit_refuse()",
    ],
}
TIME = {
    "sqlite": "datetime(time_us / 1000000, 'unixepoch') || '.' || substr(1000000 + time_us % 1000000, 2)",
    "postgresql": "to_timestamp(0) + time_us * interval '1 microsecond'",
}
INDEXED = ("actor", "ae_title", "patient_id", "accession_number", "study_uid")
OPTIONAL = (
    *("actor", "ae_title", "address", "patient_id", "accession_number", "study_uid", "instance_uid"),
    *("destination", "models", "reason", "details"),
)


def upgrade() -> None:
    dialect = op.get_bind().dialect.name
    op.create_table(
        "audit_events",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True, autoincrement=False),
        sa.Column("time_us", sa.BigInteger, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
        *(sa.Column(name, sa.Text) for name in OPTIONAL),
        sa.Column("host", sa.Text, nullable=False),
        sa.Column("key_id", sa.Text, nullable=False),
        sa.Column("mac", sa.Text, nullable=False),
    )
    op.create_index("ix_audit_events_time_us", "audit_events", ["time_us"])
    op.create_index("ix_audit_events_action", "audit_events", ["action", "id"])
    partial = {name: ([name, "id"], f"{name} IS NOT NULL") for name in INDEXED}
    partial["unsuccessful"] = (["id"], "outcome <> 'success'")
    partial["reports"] = (["id"], """action || '' = 'result.create' AND details LIKE '%"kind":"sr"%'""")
    for name, (columns, condition) in partial.items():
        where = sa.text(condition)
        op.create_index(f"ix_audit_events_{name}", "audit_events", columns, sqlite_where=where, postgresql_where=where)
    for statement in TRIGGERS[dialect]:
        op.execute(statement)
    op.execute(
        f"CREATE VIEW audit_trail AS SELECT id, {TIME[dialect]} AS time_utc, action, outcome,"
        f" {', '.join(OPTIONAL)}, host FROM audit_events"
    )
    op.create_table(
        "audit_forwarding",
        sa.Column("repository", sa.Text, primary_key=True),
        sa.Column("last_id", sa.BigInteger, nullable=False),
        sa.Column("last_time_us", sa.BigInteger, nullable=False),
        sa.Column("holder", sa.Text),
        sa.Column("held_until", sa.DateTime(timezone=True)),
        sa.Column("trouble", sa.Text),
    )
