"""Writing to the trail."""

import json
import re
import socket
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Protocol
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Engine, func, select
from sqlalchemy.event import listens_for
from sqlalchemy.orm import Session, SessionTransaction

from db.audit.actions import Action, Outcome
from db.audit.chain import START, Event, sign
from db.audit.checkpoints import write_checkpoint
from db.audit.keys import Keys
from db.audit.settings import AuditSettings
from db.audit.tables import events

NAME_LIMIT = 256
"""Characters kept of a name or an ID. DICOM allows 64, and PostgreSQL can't index thousands."""
REASON_LIMIT = 1000

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_LOCK = select(func.pg_advisory_xact_lock(int.from_bytes(b"sonoaudt")))
_HEAD = select(events).order_by(events.c.id.desc()).limit(1)
_LINK = _HEAD.with_only_columns(events.c.id, events.c.mac, events.c.key_id)
_INSERT = events.insert()

_Draft = tuple[str | None, ...]
"""The columns from `action` to `details`."""
_pending: WeakKeyDictionary[SessionTransaction, list[tuple["Trail", _Draft]]] = WeakKeyDictionary()


class Model(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def version(self) -> str: ...
    @property
    def weights_sha256(self) -> str: ...


def storable(value: object, limit: int = NAME_LIMIT) -> str | None:
    """Whatever a sender wrote, as text that every database stores and returns unchanged."""
    return None if value is None else _UNSTORABLE.sub("\ufffd", str(value).strip()[:limit]) or None


def head(connection: Connection) -> Event | None:
    row = connection.execute(_HEAD).first()
    return Event(*row) if row else None


class Trail:
    """Holds the keys and knows where the checkpoints lie. Making one opens neither a file nor the database."""

    def __init__(self, settings: AuditSettings, data_dir: Path) -> None:
        self.keys = Keys(settings.key_file or data_dir / "audit" / "keys")
        self.checkpoint_dir = settings.checkpoint_dir or data_dir / "audit" / "checkpoints"
        self.beside_dir = None if settings.checkpoint_dir else Path(f"{data_dir.resolve()}-checkpoints")
        self.host = storable(socket.gethostname()) or "localhost"

    @property
    def copy_dir(self) -> Path | None:
        """By default checkpoints are also kept beside the data folder, where putting that folder back leaves them.

        They lie under the first key's ID, so that a new node in the same place isn't taken for a cut-off old one.
        """
        return self.beside_dir / first if self.beside_dir and (first := self.keys.oldest()) else None

    def record(
        self,
        session: Session,
        action: Action,
        outcome: Outcome = Outcome.SUCCESS,
        *,
        actor: str | None = None,
        ae_title: str | None = None,
        address: str | None = None,
        patient_id: str | None = None,
        accession_number: str | None = None,
        study_uid: str | None = None,
        instance_uid: str | None = None,
        destination: str | None = None,
        models: Iterable[Model] = (),
        reason: str | None = None,
        details: Mapping[str, object] | None = None,
    ) -> None:
        """Add an event to the session's transaction: both commit, or neither.

        `actor` is the person, or None when the node acts by itself. `ae_title` and `address` are the peer's, or where
        the person was. The row is written as the transaction commits, so the chain's lock is always the last that a
        transaction takes: it is held briefly and can't be part of a deadlock.
        """
        names = (actor, ae_title, address, patient_id, accession_number, study_uid, instance_uid, destination)
        draft = (
            Action(action).value,
            Outcome(outcome).value,
            *map(storable, names),
            ", ".join(sorted({f"{model.name}@{model.version}#{model.weights_sha256}" for model in models})) or None,
            storable(reason, REASON_LIMIT),
            json.dumps(details, separators=(",", ":"), default=str) if details else None,
        )
        transaction = session.get_nested_transaction() or session.get_transaction() or session.begin()
        _pending.setdefault(transaction, []).append((self, draft))

    def checkpoint(self, engine: Engine) -> None:
        """Note the newest event outside the database. It costs one query when there is nothing new."""
        with engine.connect() as connection:
            if newest := head(connection):
                write_checkpoint(self.checkpoint_dir, newest, self.keys, connection)
                if copy_dir := self.copy_dir:
                    with suppress(OSError):  # the node may have no place there, and every verification then says so
                        write_checkpoint(copy_dir, newest, self.keys, connection)

    def _append(self, connection: Connection, drafts: list[_Draft]) -> None:
        if connection.dialect.name == "postgresql":
            connection.execute(_LOCK)  # SQLite has one writer at a time already
        # Each event takes the key of the one before, so every host follows a rotation at once.
        number, mac, key_id = connection.execute(_LINK).first() or (0, START, None)
        rows = []
        for draft in drafts:
            if draft[0] == Action.AUDIT_ROTATE:
                key_id = self.keys.after(key_id)
            key_id = key_id or self.keys.newest()
            number += 1
            values = (number, time.time_ns() // 1000, *draft, self.host, key_id)
            mac = sign(self.keys.secret(key_id), mac, values)
            rows.append(dict(zip(Event._fields, (*values, mac), strict=True)))
        connection.execute(_INSERT, rows)


@listens_for(Session, "before_commit")
def _append_pending(session: Session) -> None:
    transaction = session.get_nested_transaction() or session.get_transaction()
    if transaction is None or not (pending := _pending.pop(transaction, None)):
        return
    if transaction.parent:
        _pending.setdefault(transaction.parent, []).extend(pending)
        return
    session.flush()
    pending[0][0]._append(session.connection(), [draft for _, draft in pending])
