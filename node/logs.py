"""Logs: one JSON object a line on standard error. They name rows by number, and never a patient."""

import json
import logging
import sys
import threading
import traceback
import warnings
from datetime import UTC, datetime

from sqlalchemy.exc import OperationalError

from db.errors import RecordError
from models.errors import ModelError
from node.errors import NodeError

log = logging.getLogger("sononode")

_QUOTING_HEADERS = ("highdicom", "pydicom", "pynetdicom")


def describe(error: BaseException) -> str:
    """A library's message may quote a header, so only those known not to are repeated."""
    if isinstance(error, NodeError | RecordError | ModelError):
        return str(error)
    if isinstance(error, OperationalError):
        return f"The database failed: {str(error.orig).strip().splitlines()[0]}."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}."
    return f"Internal error ({type(error).__name__})."


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "part": record.processName,
            "pid": record.process,
            "message": record.getMessage(),
        }
        if record.exc_info and (error := record.exc_info[1]):
            entry["error"] = describe(error)
            entry["where"] = [f"{at.filename}:{at.lineno}" for at in traceback.extract_tb(error.__traceback__)[-8:]]
        return json.dumps(entry)


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    log.setLevel(logging.INFO)
    for name in _QUOTING_HEADERS:
        logging.getLogger(name).propagate = False
        logging.getLogger(name).addHandler(logging.NullHandler())
    warnings.simplefilter("ignore")
    sys.excepthook = lambda _kind, error, _where: log.critical("The process failed.", exc_info=error)
    threading.excepthook = lambda thread: log.error("A thread failed.", exc_info=thread.exc_value)
