"""The two ways in which an image ends without being analysed.

Each message is the image's reason. It reaches reports and the audit trail, so it holds no path and no header text.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from errno import EINVAL

from node.errors import NodeError


class UnreadableImage(NodeError):
    """The object is damaged or past a limit: it ends as `failed`."""


class OutOfScope(NodeError):
    """The object is sound but isn't for the models: it ends as `skipped`."""


@contextmanager
def damage_means(reason: str) -> Iterator[None]:
    """pydicom and each codec raise a dozen types on damaged input. A fault of the disk may pass, and isn't damage."""
    try:
        yield
    except (OutOfScope, UnreadableImage):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno not in (None, EINVAL):  # a damaged offset gives EINVAL
            raise
        raise UnreadableImage(reason) from error
