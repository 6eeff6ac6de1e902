"""The queues. They live in SQL, and the broker only says that one is worth a look.

A job's subject is an image in the analysis queue and a study in every other. A worker holds a job by a lease that it
keeps renewing, so the job of one that died is taken up by another.
"""

import uuid
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import bindparam, delete, exists, func, insert, or_, select, update
from sqlalchemy.orm import Session

from db.base import now
from db.tables import Job

ANALYSE = "analyse"
REPORT = "report"
DELIVER = "deliver"
"""The duty of working on every destination's queue."""
DUTIES = (ANALYSE, REPORT, DELIVER)

# Built once: these run for every image, and building a statement costs more than running it.
_FREE = or_(Job.lease_until.is_(None), Job.lease_until < bindparam("now"))
_WAITING = (Job.queue == bindparam("name"), _FREE)
_DUE = select(exists().where(*_WAITING, Job.run_at <= bindparam("now")))
# The function hides the index on times, by which SQLite would read the whole backlog and then sort it.
_NEXT = (
    select(Job)
    .where(*_WAITING, func.coalesce(Job.run_at, Job.run_at) <= bindparam("now"))
    .order_by(Job.priority.desc(), Job.id)
    .limit(1)
)
_ADD = insert(Job)


class LeaseLost(Exception):
    """Another worker has the job now, so this one's outcome must not be stored."""


@dataclass(frozen=True)
class Claim:
    """`attempts` includes this one."""

    id: int
    queue: str
    subject: int
    attempts: int
    run_at: datetime
    lease: str


@dataclass(frozen=True)
class Backlog:
    """`waited` is how many seconds the oldest job has been due."""

    queue: str
    jobs: int
    waited: float


def delivery_queue(destination: str) -> str:
    return f"{DELIVER}:{destination}"


def destination_of(queue: str) -> str:
    return queue.partition(":")[2]


def after(seconds: float) -> datetime:
    return now() + timedelta(seconds=seconds)


def add(session: Session, queue: str, subject: int, priority: int, at: datetime | None = None) -> None:
    """Queue a job that can't exist yet."""
    job = {"queue": queue, "subject": subject, "priority": priority, "run_at": at or now()}
    session.connection().execute(_ADD, job)
    _note(session, queue, at)


def schedule(session: Session, queue: str, subject: int, priority: int, at: datetime | None = None) -> None:
    """Queue a job, or move it. If it is running, it runs again afterwards."""
    if job := session.scalar(select(Job).filter_by(queue=queue, subject=subject)):
        job.run_at, job.priority = at or now(), priority
        _note(session, queue, at)
    else:
        add(session, queue, subject, priority, at)


def _note(session: Session, queue: str, at: datetime | None) -> None:
    if at is None or at <= now():
        touched(session).add(queue)


def touched(session: Session) -> set[str]:
    """The queues that this transaction gave work to."""
    queues: set[str] = session.info.setdefault("queues", set())
    return queues


def is_due(session: Session, queue: str) -> bool:
    return bool(session.connection().scalar(_DUE, {"name": queue, "now": now()}))


def claim(session: Session, queue: str, lease_seconds: float) -> Claim | None:
    """Take the most urgent job. The attempt counts from now, so one that kills its worker is counted too."""
    job = session.scalar(_NEXT, {"name": queue, "now": now()})
    if job is None:
        return None
    job.attempts += 1
    job.lease, job.lease_until = uuid.uuid4().hex, after(lease_seconds)
    return Claim(job.id, queue, job.subject, job.attempts, job.run_at, job.lease)


def renew(session: Session, held: Claim, lease_seconds: float) -> None:
    session.execute(update(Job).filter_by(id=held.id, lease=held.lease).values(lease_until=after(lease_seconds)))


def _release(session: Session, held: Claim) -> Job:
    job = session.get(Job, held.id)
    if job is None or job.lease != held.lease:
        raise LeaseLost
    job.lease = job.lease_until = None
    return job


def finish(session: Session, held: Claim) -> bool:
    """Call it in the transaction that stores the outcome. False if it was scheduled again meanwhile, and so stays."""
    job = _release(session, held)
    if is_done := job.run_at == held.run_at:
        session.delete(job)
        session.flush()  # the same transaction may queue its subject again
    else:
        job.attempts = 0
    return is_done


def postpone(session: Session, held: Claim, until: datetime, *, counts: bool) -> None:
    """Give the job back. An attempt that was cut short through no fault of the job's doesn't count."""
    job = _release(session, held)
    job.attempts -= not counts
    if job.run_at == held.run_at:
        job.run_at = until


def pause(session: Session, queue: str, until: datetime) -> None:
    """Hold back a whole queue, so that a destination that is down is tried once and not once for each study."""
    waiting = update(Job).where(Job.queue == queue, Job.run_at < until, Job.lease.is_(None))
    session.execute(waiting.values(run_at=until))


def drop(session: Session, queue: str, subject: int) -> None:
    session.execute(delete(Job).filter_by(queue=queue, subject=subject))


def backlogs(session: Session) -> list[Backlog]:
    rows = session.execute(
        select(Job.queue, func.count(), func.min(Job.run_at)).group_by(Job.queue).order_by(Job.queue)
    )
    return [Backlog(queue, jobs, max(0.0, (now() - oldest).total_seconds())) for queue, jobs, oldest in rows]
