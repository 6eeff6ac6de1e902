"""Checking the chain against its keys and checkpoints, and owning up to a restore from backup."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, func, select

from db.audit.actions import Action, Outcome
from db.audit.chain import START, Event, moment, sign
from db.audit.checkpoints import Checkpoint, read_checkpoints
from db.audit.keys import Keys
from db.audit.query import BATCH, Query, last_kept, page, stream
from db.audit.tables import events
from db.audit.times import show_time
from db.audit.trail import Trail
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

    def sentence(self, zone: tzinfo | None = None) -> str:
        own = self.acknowledgement
        return (
            f"Known gap: a restore lost events {self.first} to at least {self.last}, up to"
            f" {show_time(self.last_time, zone)}. {own.actor} acknowledged it in event {own.id}: {own.reason}"
        )


@dataclass(frozen=True)
class Anchoring:
    """What the checkpoints say: `newest` is borne out by the database, and those in `lost` are not.

    `unfilled` is the folder beside the data folder, if it should have copies of them and has none.
    """

    newest: Checkpoint | None
    gaps: list[Gap]
    lost: list[Checkpoint]
    damage: Damage | None
    unfilled: Path | None

    @property
    def warning(self) -> str | None:
        if self.newest is None or self.unfilled is None:
            return None
        return (
            "Every checkpoint lies in the data folder, so putting back an older copy of that folder would not show:"
            f" let the node write to {self.unfilled}, or set audit.checkpoint_dir."
        )

    def sentence(self, zone: tzinfo | None = None) -> str:
        if self.newest is None:
            return "No checkpoint vouches for it, so a cut-off tail would not show."
        time = show_time(moment(self.newest.time_us), zone)
        return f"The newest checkpoint that it bears out is at event {self.newest.id}, of {time}."


@dataclass(frozen=True)
class Verdict:
    """`damage` is the first fault. `last_bad` is the last event that breaks the chain, if any does."""

    events: int
    anchoring: Anchoring
    damage: Damage | None
    last_bad: int | None

    @property
    def sentences(self) -> list[str]:
        if self.damage is None:
            return [f"The trail is intact: {self.events:,} event{'s' * (self.events != 1)} checked."]
        said = [f"The trail is damaged. {self.damage.message}"]
        if self.last_bad is not None and self.last_bad != self.damage.event:
            said.append(f"The last break in the chain is at event {self.last_bad}.")
        if self.anchoring.damage and self.anchoring.damage is not self.damage:
            said.append(self.anchoring.damage.message)
        return said

    def as_audited(self) -> dict[str, Any]:
        """Arguments for `Trail.record`."""
        outcome, reason = (Outcome.FAILURE, self.damage.message) if self.damage else (Outcome.SUCCESS, None)
        return {"outcome": outcome, "reason": reason, "details": {"events": self.events}}


def verify(engine: Engine, trail: Trail, progress: Callable[[int], object] = lambda done: None) -> Verdict:
    with engine.connect() as connection:
        anchoring = check_checkpoints(connection, trail)
        # Whoever can drop the primary key can add a row with no number or a used one, which a walk by number may miss.
        rows, last = connection.execute(select(func.count(), func.max(events.c.id))).one()
    first, last_bad = None, None
    for last_bad, damage in _faults(stream(engine, Query(), through=last or 0), trail.keys, progress):  # noqa: B007
        first = first or damage
    if first is None and rows != (last or 0):
        first = Damage(None, f"A row was inserted: there are {rows:,}, and the last event is number {last or 0:,}.")
    return Verdict(rows, anchoring, first or anchoring.damage, last_bad)


def _faults(chain: Iterable[Event], keys: Keys, progress: Callable[[int], object]) -> Iterator[tuple[int, Damage]]:
    """Each event that doesn't follow from the one before. The walk goes on, so that old damage hides no new."""
    number, mac, used = 0, START, [""]
    find = cache(keys.find)
    for event in chain:
        secret = find(event.key_id)
        rotates = event.action == Action.AUDIT_ROTATE or len(used) == 1
        if secret and rotates and event.key_id not in used:
            used.append(event.key_id)
        if event.id <= number:
            yield event.id, Damage(event.id, f"Event {event.id} was inserted: the node gave no event that number.")
            continue
        if event.id != number + 1:
            yield event.id, Damage(number + 1, f"Event {number + 1} is missing: the next one is {event.id}.")
        elif secret is None:
            yield event.id, Damage(event.id, f"Event {event.id} is signed with a key that is not in {keys.path}.")
        elif event.key_id != used[-1]:
            yield event.id, Damage(event.id, f"Event {event.id} is signed with a key that was not in use then.")
        elif not _follows(event, mac, secret):
            yield (
                event.id,
                Damage(event.id, f"Event {event.id} was changed, moved or inserted: its signature is wrong."),
            )
        number, mac = event.id, event.mac
        if number % BATCH == 0:
            progress(number)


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
    """Quick, whatever the trail's length. The files are read first, so the database can't lag behind them."""
    copies = read_checkpoints(trail.copy_dir) if trail.copy_dir else {}
    files = copies | read_checkpoints(trail.checkpoint_dir)
    restores = [
        event
        for event in reversed(
            page(connection, Query(action=Action.AUDIT_RESTORE, outcome=Outcome.SUCCESS), limit=BATCH)
        )
        if is_authentic(connection, trail.keys, event)
    ]
    gaps = [
        Gap(event.facts["first"], event.facts["last"], moment(event.facts["last_time_us"]), event) for event in restores
    ]
    excused = {mac for event in restores for mac in event.facts["checkpoints"]}
    newest, lost, damage = None, [], None
    for path, checkpoint in files.items():
        # A restore from before a rotation can lose the key along with the events that it signed.
        if checkpoint is None or not (
            checkpoint.is_signed_by(trail.keys) or _lost_with_key(connection, trail, checkpoint)
        ):
            damage = Damage(None, f"The checkpoint {path} was changed, or its key is not in {trail.keys.path}.")
        elif checkpoint.is_borne_out(connection):
            newest = checkpoint if newest is None or checkpoint.id > newest.id else newest
        elif checkpoint.mac not in excused:
            lost.append(checkpoint)
    if lost:
        first = _first_lost(connection, lost)
        damage = Damage(
            first,
            f"Event {first} and those after it, up to at least {max(each.id for each in lost)}, were cut off or"
            " replaced. If the database was rightly restored from a backup, run `sononode audit acknowledge-restore`.",
        )
    return Anchoring(newest, gaps, lost, damage, None if copies else trail.beside_dir)


def _lost_with_key(connection: Connection, trail: Trail, checkpoint: Checkpoint) -> bool:
    return trail.keys.find(checkpoint.key_id) is None and not checkpoint.is_borne_out(connection)


def _first_lost(connection: Connection, lost: list[Checkpoint]) -> int:
    oldest = min(lost, key=lambda checkpoint: checkpoint.time_us)
    return last_kept(connection, oldest.id - 1, oldest.time_us) + 1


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
        "checkpoints": sorted({checkpoint.mac for checkpoint in lost}),
    }
