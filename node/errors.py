"""The base of the exceptions that `node` and the packages above it raise for faults that a user can mend."""


class NodeError(Exception):
    """The message is one plain sentence that says what to fix."""
