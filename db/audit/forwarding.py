"""How far the trail has been forwarded to a repository, and which process is at it."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Connection, select

from db.audit.chain import Event
from db.audit.query import last_kept, length
from db.audit.tables import forwarding
from db.base import now


@dataclass(frozen=True)
class Progress:
    """Events up to `sent` have arrived, and `waiting` have not. `trouble` is why the last try failed."""

    sent: int
    waiting: int
    trouble: str | None = None
    is_free: bool = True


def progress(connection: Connection, repository: str) -> Progress:
    """A repository that is new gets the trail from its first event."""
    row = connection.execute(select(forwarding).filter_by(repository=repository)).first()
    if row is None:
        return Progress(0, length(connection))
    sent = last_kept(connection, row.last_id, row.last_time_us)
    return Progress(sent, length(connection) - sent, row.trouble, row.held_until is None or row.held_until < now())


def hold(connection: Connection, repository: str, holder: str, seconds: float) -> int | None:
    """Take the turn, inside a write transaction. Returns the last event that has arrived, or None if it is taken."""
    if not (before := progress(connection, repository)).is_free:
        return None
    turn = {"holder": holder, "held_until": now() + timedelta(seconds=seconds)}
    if not connection.execute(forwarding.update().filter_by(repository=repository).values(turn)).rowcount:
        connection.execute(forwarding.insert().values(repository=repository, last_id=0, last_time_us=0, **turn))
    return before.sent


def release(connection: Connection, repository: str, holder: str, last: Event | None, trouble: str | None) -> None:
    """Give the turn back, with the last event that arrived, if any did."""
    arrived = {"last_id": last.id, "last_time_us": last.time_us} if last else {}
    own = forwarding.update().filter_by(repository=repository, holder=holder)
    connection.execute(own.values(holder=None, held_until=None, trouble=trouble, **arrived))
