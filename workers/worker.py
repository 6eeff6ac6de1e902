"""A worker process: a Celery worker for one duty, and the sweeper that makes up for what the broker loses.

Its pool is a thread, never a fork. So the models load once, CUDA is safe, and a job that hangs is ended by ending the
process, which the supervisor starts again.
"""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from celery import Celery
from celery.worker import WorkController

from db import jobs
from node.config import Settings
from node.context import Node
from node.errors import NodeError
from node.logs import log
from node.results.build import warm_up
from workers import tasks
from workers.broker import TASK, broker_queue
from workers.bundles import following_switches, load_analyser
from workers.runner import Runner

SWEEP_SECONDS = 0.2
GRACE_SECONDS = 10
"""How long a job in progress gets to finish when the worker stops."""


def load_models(settings: Settings) -> tasks.Models:
    return load_analyser(settings)


def make_runners(node: Node, duty: str, stop: threading.Event, models: tasks.Models | None = None) -> list[Runner]:
    if duty == jobs.DELIVER:
        queues = [jobs.delivery_queue(destination.name) for destination in node.settings.destinations]
        return [Runner(node, queue, tasks.delivery_task(node, stop.is_set), stop.is_set) for queue in queues]
    if duty == jobs.REPORT:
        warm_up()
        return [Runner(node, duty, tasks.report_task(node), stop.is_set)]
    current = following_switches(node, lambda: models or load_models(node.settings))
    return [Runner(node, duty, tasks.analysis_task(node, current), stop.is_set)]


def make_consumer(app: Celery, runners: Sequence[Runner]) -> WorkController:
    by_queue = {runner.queue: runner for runner in runners}

    @app.task(name=TASK, shared=False)  # type: ignore[untyped-decorator]
    def drain(queue: str) -> None:
        by_queue[queue].drain()

    app.set_default()  # Celery's threads look the task up there
    return app.WorkController(
        queues=[broker_queue(queue) for queue in by_queue],
        # A solo worker takes no message while it is busy, which leaves the message to an idle one.
        pool_cls="solo" if len(runners) == 1 else "threads",
        concurrency=len(runners) + 1,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )


def work(app: Celery, runners: Sequence[Runner], stop: threading.Event) -> None:
    """Returns when `stop` is set. The process must then end, since Celery's thread doesn't."""
    if runners:
        consumer = threading.Thread(target=make_consumer(app, runners).start, daemon=True)
        consumer.start()
        _sweep(runners, lambda: stop.wait(SWEEP_SECONDS) or not consumer.is_alive())
        stop.set()
        _finish(runners)
        if not consumer.is_alive():
            raise NodeError("Celery has stopped taking messages: see the log.")
    stop.wait()


def _sweep(runners: Sequence[Runner], is_over: Callable[[], bool]) -> None:
    """Starts what has fallen due without a message: a quiet period's end, a retry, the job of a dead worker."""
    renewed, failing = time.monotonic(), False
    while not is_over():
        for runner in runners:
            if runner.is_hung:
                with suppress(Exception):  # its lease runs out anyway
                    runner.abandon(counts=True)
                raise NodeError(f"A job of the queue {runner.queue} has run for longer than workers.job_seconds.")
        try:
            if time.monotonic() - renewed > runners[0].node.settings.workers.lease_seconds / 4:
                for runner in runners:
                    runner.renew()
                renewed = time.monotonic()
            for runner in runners:
                if not runner.is_busy and runner.has_work():
                    threading.Thread(target=runner.drain, daemon=True).start()
        except Exception:
            if not failing:
                log.exception("The database is away, and will be tried again.")
            failing = True
        else:
            failing = False


def _finish(runners: Sequence[Runner]) -> None:
    deadline = time.monotonic() + GRACE_SECONDS
    while any(runner.is_busy for runner in runners) and time.monotonic() < deadline:
        time.sleep(0.05)
    for runner in runners:
        with suppress(jobs.LeaseLost):
            runner.abandon(counts=False)
