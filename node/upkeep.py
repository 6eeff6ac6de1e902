"""What a running node owes its audit trail: checkpoints, and forwarding to the hospital's repository."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy.exc import SQLAlchemyError

from db.errors import RecordError
from node.context import Node
from node.errors import NodeError
from node.syslog.forwarder import BATCH, forward

PAUSE_SECONDS = 2.0
LAST_SECONDS = 5
"""How long a stopping node waits for each duty. What is left is done at the next start."""

log = logging.getLogger(__name__)


@contextmanager
def audit_upkeep(node: Node) -> Iterator[None]:
    """Any number of processes may do this at once. Each duty has a thread, so forwarding delays no checkpoint."""
    database, syslog = node.database, node.settings.audit.syslog
    duties: dict[str, Callable[[], bool | None]] = {"checkpoint": lambda: database.trail.checkpoint(database.engine)}
    if syslog:
        duties["forwarding"] = lambda: forward(database, syslog, node.settings.dicom.ae_title) == BATCH
    stop = threading.Event()
    threads = [threading.Thread(target=_repeat, args=(*duty, stop), daemon=True) for duty in duties.items()]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(LAST_SECONDS)


def _repeat(name: str, duty: Callable[[], bool | None], stop: threading.Event) -> None:
    """`duty` returns true while there is more to do at once. It runs a last time after `stop`."""
    failing = False
    while True:
        stopping = stop.is_set()
        try:
            while duty():
                pass
        except Exception as error:  # the duty outlasts whatever is wrong with the disk, the database or the peer
            if not failing:
                known = isinstance(error, NodeError | OSError | RecordError | SQLAlchemyError)
                log.error("Audit %s is failing, and will be tried again: %s", name, error, exc_info=not known)
            failing = True
        else:
            if failing:
                log.info("Audit %s works again.", name)
            failing = False
        if stopping:
            return
        stop.wait(PAUSE_SECONDS)
