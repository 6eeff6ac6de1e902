"""Audit trails for tests, and the SQL of someone who controls the database and lacks the key."""

from contextlib import contextmanager

from db.audit.actions import Action
from db.audit.query import Query, stream

_UNGUARD = {
    "sqlite": [f"DROP TRIGGER IF EXISTS audit_no_{name}" for name in ("update", "delete", "replace")],
    "postgresql": ["DROP TRIGGER IF EXISTS audit_no_change ON audit_events"],
}


def note(database, action=Action.STUDY_VIEW, *outcome, **facts):
    with database.write() as session:
        database.trail.record(session, action, *outcome, **facts)


def fill(database, count):
    """That many events, and a checkpoint."""
    with database.write() as session:
        for number in range(count):
            database.trail.record(session, Action.OBJECT_RECEIVE, patient_id=f"P{number}", ae_title="US1")
    database.trail.checkpoint(database.engine)


def found(database, **fields):
    return list(stream(database.engine, Query(**fields)))


@contextmanager
def unguarded(database):
    """A connection after the append-only triggers have been dropped."""
    with database.engine.begin() as connection:
        for statement in _UNGUARD[connection.dialect.name]:
            connection.exec_driver_sql(statement)
        yield connection


def tamper(database, *statements):
    with unguarded(database) as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)
