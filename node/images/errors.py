"""The two ways in which an image ends without being analysed.

Each message is the image's reason. It reaches reports and the audit trail, so it holds no path and no header text.
"""

from node.errors import NodeError


class UnreadableImage(NodeError):
    """The object is damaged or past a limit: it ends as `failed`."""


class OutOfScope(NodeError):
    """The object is sound but isn't for the models: it ends as `skipped`."""
