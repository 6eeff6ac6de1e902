"""What each process of a node does, from its start to its stop."""

import gc
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial

from db import explanations, jobs, labs
from db.audit.actions import Action, Outcome
from db.audit.actors import local_actor
from db.base import now
from node import health, retention
from node.config import Settings
from node.context import Node, open_database
from node.identity import VERSION
from node.labs.mllp import LabListener
from node.listener.server import Listener
from node.logs import log
from node.upkeep import audit_upkeep
from workers import worker
from workers.broker import Waker, make_app

CONSOLE = "console"
LABS = "labs"
TIDY_SECONDS = 5
RETENTION_SECONDS = 60


def run_part(settings: Settings, duty: str, stop: threading.Event, ready: Callable[[], None], died: str | None) -> None:
    """`died` says how the process that this one replaces came to an end."""
    app = make_app(settings)
    node = Node(settings, open_database(settings), Waker(app))
    run: Callable[[threading.Event], None]
    if duty == health.LISTEN:
        retention.tidy(node)
        run = Listener(node).run
    elif duty == LABS:
        run = LabListener(node).run
    elif duty == CONSOLE:
        from node.console.server import open_console

        run = open_console(node)
    else:
        run = partial(worker.work, app, worker.make_runners(node, duty, stop))
    with audit_upkeep(node), _audited(node, duty, died):
        _every(health.BEAT_SECONDS, partial(_beat, node, duty), stop)
        if duty == jobs.DELIVER:  # it is the part that may reach the archive
            _every(TIDY_SECONDS, partial(retention.tidy, node), stop)
            _every(RETENTION_SECONDS, partial(retention.expire, node, stop.is_set), stop)
            _every(RETENTION_SECONDS, partial(_expire_extras, node), stop)
        gc.freeze()  # or each full collection would walk the libraries' tables, for a tenth of a second
        ready()
        run(stop)


@contextmanager
def _audited(node: Node, duty: str, died: str | None) -> Iterator[None]:
    details = {"part": duty, "pid": os.getpid(), "version": VERSION}
    with node.write() as session:
        if died:
            node.record(session, Action.NODE_STOP, Outcome.FAILURE, reason=died, details={"part": duty})
        node.record(session, Action.NODE_START, actor=local_actor(), details=details)
        health.beat(session, duty)
    yield
    with node.write() as session:
        node.record(session, Action.NODE_STOP, actor=local_actor(), details=details)
        health.leave(session)


def _beat(node: Node, duty: str) -> None:
    with node.write() as session:
        health.beat(session, duty)


def _expire_extras(node: Node) -> None:
    with node.write() as session:
        labs.delete_before(session, now() - timedelta(days=node.settings.labs.keep_days))
        explanations.expire(session)


def _every(seconds: float, chore: Callable[[], None], stop: threading.Event) -> None:
    def repeat() -> None:
        while not stop.is_set():
            try:
                chore()
            except Exception:
                log.exception("A regular chore failed, and will be tried again.")
            time.sleep(seconds)

    threading.Thread(target=repeat, daemon=True).start()
