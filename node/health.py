"""Whether the node is doing its work, judged from the database so that any of its machines can say."""

import os
import socket
from collections import Counter

from sqlalchemy import delete, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from db import jobs
from db.base import now
from db.tables import Part
from node.context import Node

LISTEN = "listen"
BEAT_SECONDS = 10
SILENT_SECONDS = 45
"""A part that hasn't been heard from for this long is taken to be gone."""


def _process() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def beat(session: Session, duty: str) -> None:
    session.execute(delete(Part).where(Part.seen_at < jobs.after(-SILENT_SECONDS)))
    session.merge(Part(process=_process(), duty=duty, seen_at=now()))


def leave(session: Session) -> None:
    session.execute(delete(Part).filter_by(process=_process()))


def running(session: Session) -> dict[str, int]:
    """How many processes have each duty."""
    counts = Counter(session.scalars(select(Part.duty).where(Part.seen_at >= jobs.after(-SILENT_SECONDS))))
    return {duty: counts[duty] for duty in (LISTEN, *jobs.DUTIES)}


def problems(node: Node) -> list[str]:
    """Why the node isn't ready, in sentences that anyone may read."""
    found = [] if node.folder.has_room() else ["The disk is nearly full, so images are being refused."]
    try:
        with node.database.read() as session:
            found += [f"No process has the duty to {duty}." for duty, count in running(session).items() if not count]
            late = [each for each in jobs.backlogs(session) if each.waited > node.settings.health.max_queue_seconds]
    except SQLAlchemyError:
        return [*found, "The database doesn't answer."]
    return found + [f"A job in the queue {each.queue} has waited {each.waited:.0f} seconds." for each in late]
