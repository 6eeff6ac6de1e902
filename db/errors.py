"""The one exception that `db` raises for faults that a user can mend."""


class RecordError(Exception):
    """A fault in the database or the audit keys. The message is one plain sentence that says what to fix."""
