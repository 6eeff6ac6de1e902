"""Sending the repository whatever it lacks. The trail is the queue, so an outage of any length loses nothing."""

import uuid
from itertools import islice

from db.audit import forwarding
from db.audit.query import Query, stream
from db.audit.settings import SyslogSettings
from db.database import Database
from node.errors import NodeError
from node.syslog.message import syslog_frame
from node.syslog.sender import TIMEOUT_SECONDS, send

BATCH = 500


def forward(database: Database, settings: SyslogSettings, ae_title: str) -> int:
    """Send the next batch, unless another process is at it, and return how many events arrived."""
    repository, holder = settings.address, uuid.uuid4().hex
    with database.engine.connect() as connection:
        progress = forwarding.progress(connection, repository)
    if not (progress.waiting and progress.is_free):
        return 0
    with database.write() as session:
        sent = forwarding.hold(session.connection(), repository, holder, 3 * TIMEOUT_SECONDS)
    if sent is None:
        return 0
    last, trouble = None, None
    try:
        if batch := list(islice(stream(database.engine, Query(), after=sent), BATCH)):
            send(settings, [syslog_frame(event, ae_title) for event in batch])
            last = batch[-1]
    except NodeError as error:
        trouble = str(error)
        raise
    finally:
        with database.write() as session:
            forwarding.release(session.connection(), repository, holder, last, trouble)
    return len(batch)
