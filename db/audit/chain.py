"""An event and its signature. Stored trails depend on every byte that is signed here."""

import hmac
import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
START = ""
"""What the first event follows."""

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class Event(NamedTuple):
    """A row of `audit_events`, in the order of its columns."""

    id: int
    time_us: int
    action: str
    outcome: str
    actor: str | None
    ae_title: str | None
    address: str | None
    patient_id: str | None
    accession_number: str | None
    study_uid: str | None
    instance_uid: str | None
    destination: str | None
    models: str | None
    reason: str | None
    details: str | None
    host: str
    key_id: str
    mac: str

    @property
    def time(self) -> datetime:
        return moment(self.time_us)

    @property
    def facts(self) -> dict[str, Any]:
        """`details`, decoded."""
        return dict(json.loads(self.details or "{}"))


def moment(time_us: int) -> datetime:
    return EPOCH + time_us * MICROSECOND


def microseconds(time: datetime) -> int:
    return (time - EPOCH) // MICROSECOND


def sign(secret: bytes, previous_mac: str, values: Sequence[object]) -> str:
    """The MAC of an event, from the one before it and every column but `mac`."""
    return hmac.digest(secret, (previous_mac + _encode(values)).encode(), "sha256").hex()
