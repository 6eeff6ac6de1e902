"""Working through a queue: claiming each job, keeping its lease, and deciding what a failure costs it."""

import errno
import threading
import time
from collections.abc import Callable

from sqlalchemy.exc import OperationalError

from db import jobs
from db.errors import RecordError
from node.context import Node
from node.logs import describe, log
from workers.tasks import Task

_OUTAGE_SECONDS = 2
_RETRY_SECONDS = 1
_KILLED = "Its worker died or hung."


class Runner:
    """One for each queue in a process. It does one job at a time, whichever threads call `drain`."""

    def __init__(self, node: Node, queue: str, task: Task, stopping: Callable[[], bool]) -> None:
        self.node, self.queue, self._task, self._stopping = node, queue, task, stopping
        self._turn, self._wanted = threading.Lock(), threading.Event()
        self._current: tuple[jobs.Claim, float] | None = None
        self._owed: Callable[[], None] | None = None

    @property
    def is_busy(self) -> bool:
        return self._turn.locked()

    @property
    def is_hung(self) -> bool:
        """A delivery has timeouts of its own, and may rightly take long."""
        current, limit = self._current, self.node.settings.workers.job_seconds
        return bool(current and self._task.give_up and time.monotonic() - current[1] > limit)

    def has_work(self) -> bool:
        with self.node.database.read() as session:
            return self._owed is not None or jobs.is_due(session, self.queue)

    def drain(self) -> None:
        """Do every job that is due. If another thread is at it, that one looks again before it stops."""
        self._wanted.set()
        while self._wanted.is_set() and self._turn.acquire(blocking=False):
            try:
                self._wanted.clear()
                self._settle()
                while not self._stopping() and (claim := self._claim()):
                    self._run(claim)
            except Exception:
                log.exception("The queue %s can't be worked on for now.", self.queue)
                time.sleep(_OUTAGE_SECONDS)
            finally:
                self._turn.release()

    def renew(self) -> None:
        if current := self._current:
            with self.node.write() as session:
                jobs.renew(session, current[0], self.node.settings.workers.lease_seconds)

    def abandon(self, *, counts: bool) -> None:
        """Hand back the job in progress, because this process is about to end."""
        if current := self._current:
            self._hand_back(current[0], 0, counts=counts)

    def _claim(self) -> jobs.Claim | None:
        with self.node.write() as session:
            return jobs.claim(session, self.queue, self.node.settings.workers.lease_seconds)

    def _run(self, claim: jobs.Claim) -> None:
        self._current = claim, time.monotonic()
        try:
            if self._task.give_up and claim.attempts > self.node.settings.workers.max_attempts:
                self._task.give_up(claim, _KILLED)
            else:
                self._task.run(claim)
        except jobs.LeaseLost:
            log.warning("Another worker has taken over job %d.", claim.id)
        except Exception as error:
            log.exception("Job %d of the queue %s failed, at attempt %d.", claim.id, self.queue, claim.attempts)
            self._owed = self._consequence(claim, error)
        finally:
            self._current = None
        self._settle()

    def _consequence(self, claim: jobs.Claim, error: Exception) -> Callable[[], None]:
        give_up, reason = self._task.give_up, describe(error)
        if _is_outage(error):
            return lambda: self._hand_back(claim, _OUTAGE_SECONDS, counts=False)
        if give_up and claim.attempts >= self.node.settings.workers.max_attempts:
            return lambda: give_up(claim, reason)
        return lambda: self._hand_back(claim, min(_RETRY_SECONDS * claim.attempts**2, 300), counts=True)

    def _settle(self) -> None:
        """What a failed job is owed waits here while the database is away."""
        owed, self._owed = self._owed, None
        try:
            if owed:
                owed()
        except jobs.LeaseLost:
            pass
        except Exception as error:
            self._owed = owed if _is_outage(error) else None
            raise

    def _hand_back(self, claim: jobs.Claim, seconds: float, *, counts: bool) -> None:
        with self.node.write() as session:
            jobs.postpone(session, claim, jobs.after(seconds), counts=counts)


def _is_outage(error: Exception) -> bool:
    """No job is to blame for the database or a full disk."""
    full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return full or isinstance(error, OperationalError | RecordError)
