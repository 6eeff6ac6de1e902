"""What the listener answers."""

from enum import Enum, IntEnum


class Status(IntEnum):
    SUCCESS = 0x0000
    PROCESSING_FAILURE = 0x0110
    """A commitment report couldn't be recorded."""
    NOT_AUTHORISED = 0x0124
    """The caller is a destination, which may report commitment but isn't a sender."""
    UNRECOGNISED_OPERATION = 0x0211
    OUT_OF_RESOURCES = 0xA700
    """The disk or the database is at fault, and the sender should try again later."""
    MISSING_UID = 0xA900
    CANNOT_UNDERSTAND = 0xC000
    OVER_LIMIT = 0xC001


class Rejection(Enum):
    """The result, source and reason of an A-ASSOCIATE-RJ."""

    UNKNOWN_CALLER = (1, 1, 3)
    UNKNOWN_CALLED = (1, 1, 7)
    BUSY = (2, 3, 1)
    TOO_MANY = (2, 3, 2)


class Refused(Exception):
    """An object isn't taken. The message is the reason, for the sender and the audit trail, which `facts` are for."""

    def __init__(self, status: Status, reason: str, **facts: str) -> None:
        super().__init__(reason)
        self.status, self.facts = status, facts
