"""The one exception that `models` raises for faults that a user can mend."""


class ModelError(Exception):
    """A fault in a bundle or a data set. The message is one plain sentence that says what to fix."""
