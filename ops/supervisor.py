"""Runs each part of a node as a process, and starts it again if it dies.

Parts are forked, so they share the imports and the configuration as it was at the start. That is safe because this
process has no thread, no open connection and no CUDA.
"""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from node.changes import audit_configuration
from node.config import Settings
from node.context import Node, open_database
from node.errors import NodeError
from node.logs import describe, log, start_logging
from ops.parts import run_part

STOP_SECONDS = 30
SETTLED_SECONDS = 10
"""A part that fails this soon after its start waits longer each time before it is started again."""
LONGEST_PAUSE_SECONDS = 10
_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_FORK = multiprocessing.get_context("fork")
_READY = ""


@dataclass
class _Child:
    """`news` carries `_READY`, and then the sentence with which the part failed, if it does."""

    duty: str
    process: BaseProcess | None = None
    news: Connection | None = None
    start_at: float = 0
    pause: float = 0
    is_ready: bool = False
    error: str | None = None
    died: str | None = None


def supervise(settings: Settings, duties: Sequence[str]) -> None:
    """Returns on SIGTERM or SIGINT. Raises NodeError if a part can't start at all."""
    os.umask(0o077)
    start_logging()
    multiprocessing.current_process().name = "supervisor"
    with closing(open_database(settings)) as database:
        audit_configuration(Node(settings, database))
    signalled = catch_signals()
    children, announced = [_Child(duty) for duty in duties], False
    try:
        while not signalled:
            for child in children:
                if child.process is None and time.monotonic() >= child.start_at:
                    _start(child, settings)
            wait([child.news for child in children if child.news], timeout=0.2)
            for child in children:
                _follow(child)
            if not announced and (announced := all(child.is_ready for child in children)):
                log.info("Ready: %s.", ", ".join(duties))
    finally:
        _stop([child.process for child in children if child.process])


def catch_signals() -> list[int]:
    """A list that gains an item when the process is asked to stop. A handler can't safely take an event's lock."""
    signalled: list[int] = []
    for number in _SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda number, _frame: signalled.append(number))
    return signalled


def _start(child: _Child, settings: Settings) -> None:
    child.news, report = _FORK.Pipe(duplex=False)
    child.process = _FORK.Process(target=_live, args=(settings, child, report, os.getpid()), name=child.duty)
    child.is_ready, child.error, child.start_at = False, None, time.monotonic()
    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)  # until the child has handlers of its own
    try:
        child.process.start()
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
        report.close()


def _follow(child: _Child) -> None:
    if not (child.process and child.news):
        return
    try:
        while child.news.poll():
            child.error = child.news.recv() or None
            child.is_ready |= child.error is None
        return
    except EOFError:
        child.process.join()
    status, lived = child.process.exitcode or 0, time.monotonic() - child.start_at
    child.news.close()
    child.process = child.news = None
    if child.error and not child.died and not child.is_ready:
        raise NodeError(child.error)
    child.died = child.error or (f"It was killed by signal {-status}." if status < 0 else f"It exited with {status}.")
    child.pause = 0.25 if lived > SETTLED_SECONDS else min(2 * child.pause + 0.25, LONGEST_PAUSE_SECONDS)
    child.start_at = time.monotonic() + child.pause
    log.error("The part %s has stopped, and will be started again. %s", child.duty, child.died)


def _stop(processes: Sequence[BaseProcess]) -> None:
    deadline = time.monotonic() + STOP_SECONDS
    for process in processes:
        process.terminate()
    for process in processes:
        process.join(max(0, deadline - time.monotonic()))
        process.kill()
        process.join()
    log.info("Stopped.")


def _live(settings: Settings, child: _Child, report: Connection, supervisor: int) -> None:
    stop, started = threading.Event(), threading.Event()
    signalled = catch_signals()
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)

    def await_end() -> None:
        while not signalled and os.getppid() == supervisor:
            time.sleep(0.1)
        stop.set()
        if not started.wait(1):  # it is loading models, and has nothing to put in order
            os._exit(0)

    def ready() -> None:
        started.set()
        report.send(_READY)
        log.info("Started.")

    threading.Thread(target=await_end, daemon=True).start()
    status = 1
    try:
        run_part(settings, child.duty, stop, ready, child.died)
        status = 0
    except Exception as error:
        log.exception("The part has failed.")
        report.send(describe(error))
    finally:
        os._exit(status)  # Celery's threads, or one that hangs, would keep the process alive
