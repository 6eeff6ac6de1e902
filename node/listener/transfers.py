"""A transfer in progress keeps its study open, however slow it is."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pydicom.filereader import read_partial
from pydicom.tag import Tag

from db import arrivals
from db.audit.trail import storable
from db.jobs import after
from node.context import Node
from node.images.errors import UnreadableImage, damage_means
from node.images.header import text

TICK_SECONDS = 0.2
_KEPT_OPEN_SECONDS = 2
_STUDY_UID = Tag("StudyInstanceUID")


@dataclass
class _Transfer:
    started: float
    study_uid: str | None = None


class Transfers:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._running: dict[Path, _Transfer] = {}

    @contextmanager
    def of(self, path: Path) -> Iterator[None]:
        self._running[path] = _Transfer(time.monotonic())
        try:
            yield
        finally:
            del self._running[path]

    def keep_studies_open(self) -> None:
        """Call it every `TICK_SECONDS`. A transfer that is over within one costs nothing."""
        slow = {path: t for path, t in self._running.copy().items() if time.monotonic() - t.started > TICK_SECONDS}
        for path, transfer in slow.items():
            transfer.study_uid = transfer.study_uid or _study_uid(path)
        if uids := {transfer.study_uid for transfer in slow.values() if transfer.study_uid}:
            with self._node.write() as session:
                arrivals.keep_open(session, uids, after(_KEPT_OPEN_SECONDS))


def _study_uid(path: Path) -> str | None:
    """None until the element after it has come, since the UID itself may be cut short before that."""
    with suppress(UnreadableImage, OSError), path.open("rb") as file, damage_means("It has yet to arrive."):
        header = read_partial(file, stop_when=lambda tag, _vr, _length: tag > _STUDY_UID, specific_tags=[_STUDY_UID])
        if len(file.read(8)) == 8:
            return storable(text(header, "StudyInstanceUID"))
    return None
