"""Checking the chain against its keys and checkpoints, and owning up to a restore from backup."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Engine, func, select

from db.audit.actions import Action
from db.audit.chain import EPOCH, MICROSECOND, START, Event, sign
from db.audit.checkpoints import Checkpoint, read_checkpoints
from db.audit.keys import Keys
from db.audit.query import BATCH, Query, page, stream
from db.audit.tables import events
from db.audit.trail import Trail, head
from db.errors import RecordError


@dataclass(frozen=True)
class Damage:
    """`event` is the first bad event's number, or None if the fault lies in a checkpoint's file."""

    event: int | None
    message: str


@dataclass(frozen=True)
class Gap:
    """Events that a restore lost, as numbered before it. Later events than `last` may have been lost too."""

    first: int
    last: int
    last_time: datetime
    acknowledgement: Event


@dataclass(frozen=True)
class Anchoring:
    """What the checkpoints say: `newest` is borne out by the database, and those in `lost` are not."""

    newest: Checkpoint | None
    gaps: list[Gap]
    lost: list[Checkpoint]
    damage: Damage | None


@dataclass(frozen=True)
class Verdict:
    intact_events: int
    anchoring: Anchoring
    damage: Damage | None


def verify(engine: Engine, trail: Trail, progress: Callable[[int], object] = lambda done: None) -> Verdict:
    with engine.connect() as connection:
        anchoring = check_checkpoints(connection, trail)
    intact, damage = _walk(stream(engine, Query()), trail.keys, progress)
    return Verdict(intact, anchoring, damage or anchoring.damage)


def _walk(chain: Iterable[Event], keys: Keys, progress: Callable[[int], object]) -> tuple[int, Damage | None]:
    count, mac, key_id, secret = 0, START, None, b""
    retired: set[str] = set()
    for event in chain:
        if event.id != count + 1:
            if event.id < 1:
                return count, Damage(event.id, f"Event {event.id} was inserted: the trail starts at 1.")
            return count, Damage(count + 1, f"Event {count + 1} is missing: the next one is {event.id}.")
        if event.key_id != key_id:
            if (found := keys.find(event.key_id)) is None:
                return count, Damage(event.id, f"Event {event.id} is signed with a key that is not in {keys.path}.")
            if key_id and (event.action != Action.AUDIT_ROTATE or event.key_id in retired):
                return count, Damage(event.id, f"Event {event.id} is signed with a key that was not in use then.")
            retired.add(key_id or "")
            key_id, secret = event.key_id, found
        if not _follows(event, mac, secret):
            return count, Damage(event.id, f"Event {event.id} was changed, moved or inserted: its signature is wrong.")
        count, mac = event.id, event.mac
        if count % BATCH == 0:
            progress(count)
    return count, None


def _follows(event: Event, previous_mac: str, secret: bytes) -> bool:
    try:
        return sign(secret, previous_mac, event[:-1]) == event.mac
    except TypeError:  # SQLite lets anyone put bytes in a text column
        return False


def is_authentic(connection: Connection, keys: Keys, event: Event) -> bool:
    """Whether a holder of the key wrote this one event."""
    previous = connection.scalar(select(events.c.mac).where(events.c.id == event.id - 1))
    secret = keys.find(event.key_id)
    return secret is not None and _follows(event, previous or START, secret)


def check_checkpoints(connection: Connection, trail: Trail) -> Anchoring:
    """Quick, whatever the trail's length. Call it first in a transaction, whose view must not be older than the files."""
    files = read_checkpoints(trail.checkpoint_dir)
    restores = [
        event
        for event in reversed(page(connection, Query(action=Action.AUDIT_RESTORE), limit=BATCH))
        if is_authentic(connection, trail.keys, event)
    ]
    gaps = [
        Gap(event.facts["first"], event.facts["last"], EPOCH + event.facts["last_time_us"] * MICROSECOND, event)
        for event in restores
    ]
    excused = {mac for event in restores for mac in event.facts["checkpoints"]}
    newest, lost, damage = None, [], None
    for path, checkpoint in files.items():
        if checkpoint is None or not checkpoint.is_signed_by(trail.keys):
            damage = Damage(None, f"The checkpoint {path} was changed, or its key is not in {trail.keys.path}.")
        elif checkpoint.is_borne_out(connection):
            newest = checkpoint if newest is None or checkpoint.id > newest.id else newest
        elif checkpoint.mac not in excused:
            lost.append(checkpoint)
    if lost:
        first = _first_lost(connection, lost)
        damage = Damage(
            first,
            f"Event {first} and those after it, up to at least {max(each.id for each in lost)}, were cut off or replaced."
            " If the database was rightly restored from a backup, run `sononode audit acknowledge-restore`.",
        )
    return Anchoring(newest, gaps, lost, damage)


def _first_lost(connection: Connection, lost: list[Checkpoint]) -> int:
    """Whatever the node wrote after the loss is younger than the lost checkpoints."""
    oldest = min(lost, key=lambda checkpoint: checkpoint.time_us)
    kept = select(func.max(events.c.id)).where(events.c.id < oldest.id, events.c.time_us + 0 <= oldest.time_us)
    return int(connection.scalar(kept) or 0) + 1


def describe_restore(engine: Engine, trail: Trail) -> dict[str, Any]:
    """The details of the `audit.restore` event that turns the lost checkpoints into a known gap."""
    verdict = verify(engine, trail)
    lost = verdict.anchoring.lost
    if verdict.damage is None:
        raise RecordError("The trail bears out every checkpoint, so there is no restore to acknowledge.")
    if not lost or verdict.damage is not verdict.anchoring.damage:
        raise RecordError(f"A restore doesn't explain this damage. {verdict.damage.message}")
    last = max(lost, key=lambda checkpoint: checkpoint.id)
    return {
        "first": verdict.damage.event,
        "last": last.id,
        "last_time_us": last.time_us,
        "checkpoints": [checkpoint.mac for checkpoint in lost],
    }


def length(engine: Engine) -> int:
    with engine.connect() as connection:
        newest = head(connection)
    return newest.id if newest else 0
