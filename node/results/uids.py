"""UIDs under the configured root."""

from uuid import NAMESPACE_OID, uuid4, uuid5


def new_uid(root: str, name: str | None = None) -> str:
    """A UUID as a number, which is what the root 2.25 demands. With a `name`, it is the same each time."""
    return f"{root}.{(uuid4() if name is None else uuid5(NAMESPACE_OID, name)).int}"[:64]
