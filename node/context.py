"""What every part of a running node works with."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy.orm import Session

from db import jobs
from db.audit.actions import Action, Outcome
from db.database import Database
from db.tables import Study
from node.config import Settings
from node.storage import DataFolder

Wake = Callable[[str], None]
"""Tells the workers that a queue has work. It returns at once and may be lost: workers also look by themselves."""


def no_wake(queue: str) -> None:
    """For short commands, where starting a broker client would take longer than the workers' next look."""


def open_database(settings: Settings) -> Database:
    return Database(settings.data_dir, settings.database_url, settings.audit)


@dataclass(frozen=True)
class Person:
    """Who asked for something, and from where, as the audit trail names them."""

    actor: str
    address: str | None = None


@dataclass(frozen=True)
class Node:
    settings: Settings
    database: Database
    wake: Wake = no_wake

    @cached_property
    def folder(self) -> DataFolder:
        return DataFolder(self.settings.data_dir, self.settings.storage.min_free_gb)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A write transaction, after which the queues that it gave work to are woken."""
        with self.database.write() as session:
            yield session
        for queue in jobs.touched(session):
            self.wake(queue)

    def record(
        self,
        session: Session,
        action: Action,
        outcome: Outcome = Outcome.SUCCESS,
        study: Study | None = None,
        by: Person | None = None,
        **facts: Any,
    ) -> None:
        """Add an audit event to the transaction. `facts` are those of `Trail.record`."""
        known = (study.identity if study else {}) | (vars(by) if by else {})
        self.database.trail.record(session, action, outcome, **known | facts)

    def note(
        self, action: Action, outcome: Outcome = Outcome.SUCCESS, study: Study | None = None, **facts: Any
    ) -> None:
        """Commit an audit event that goes with no change of state."""
        with self.write() as session:
            self.record(session, action, outcome, study, **facts)
