"""The files of the data folder. Their names are the node's own, never a sender's.

A file and its row can't be committed together. So while the two may disagree, an empty marker of the same name lies
in `unsettled/`, locked by the process at work. If that process dies, `tidy` finds the marker unlocked and asks the
database whether the file belongs. A file without a marker is never questioned, so a node that is pointed at an empty or
an older database deletes nothing.
"""

import fcntl
import os
import socket
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

from db.audit.keys import sync_folder

GIGABYTE = 10**9
_HOST = quote(socket.gethostname(), safe="")
_FOREIGN_SECONDS = 24 * 3600
"""Another host's lock may not show through a network file system, so its markers are left alone for this long."""


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


class DataFolder:
    def __init__(self, root: Path, min_free_gb: float = 0) -> None:
        self.root = root
        self.min_free_bytes = int(min_free_gb * GIGABYTE)
        self._markers = root / "unsettled"
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._markers.mkdir(mode=0o700, exist_ok=True)

    def __truediv__(self, relative: str) -> Path:
        return self.root / relative

    def free_bytes(self) -> int:
        disk = os.statvfs(self.root)
        return disk.f_bavail * disk.f_frsize

    def has_room(self) -> bool:
        return self.free_bytes() > self.min_free_bytes

    def create(self, kind: Literal["images", "results"]) -> "NewFile":
        day = self.root / kind / time.strftime("%Y-%m-%d", time.gmtime())
        if not day.is_dir():
            for folder in (day.parent, day):
                folder.mkdir(mode=0o700, exist_ok=True)
                sync_folder(folder.parent)
        relative = f"{kind}/{day.name}/{uuid.uuid4().hex}.dcm"
        return NewFile(self / relative, relative, self._marker(relative))

    def condemn(self, relative: str) -> None:
        """Call it inside the transaction that drops the file's row: `tidy` deletes the file if that commits."""
        self._marker(relative).touch(mode=0o600)

    def tidy(self, belongs: Callable[[str], bool]) -> None:
        """Delete what was condemned, and what a process left behind without having acknowledged it."""
        for marker in self._markers.iterdir():
            host, _, name = marker.name.partition("@")
            try:
                with marker.open("r+b") as lock:
                    if host != _HOST and time.time() - marker.stat().st_mtime < _FOREIGN_SECONDS:
                        continue
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    if not belongs(unquote(name)):
                        (self / unquote(name)).unlink(missing_ok=True)
                    marker.unlink()
            except (BlockingIOError, FileNotFoundError):
                continue  # its owner is at work, or has just finished

    def _marker(self, relative: str) -> Path:
        return self._markers / f"{_HOST}@{quote(relative, safe='')}"


class NewFile:
    """Write to `stream`, `sync`, commit the row, then `keep`. If the commit is in doubt, `close` lets `tidy` decide."""

    def __init__(self, path: Path, relative: str, marker: Path) -> None:
        self.path, self.relative, self._marker = path, relative, marker
        while True:
            self._lock = open(marker, "wb", buffering=0, opener=_private)  # noqa: SIM115
            fcntl.flock(self._lock, fcntl.LOCK_EX)
            if marker.exists():  # `tidy` may have come between the two lines above
                break
            self._lock.close()
        try:
            self.stream = open(path, "xb", opener=_private)  # noqa: SIM115
        except OSError:
            self.keep()
            raise

    def append(self, piece: memoryview) -> None:
        """Write it through, so that others can read the start of a file that is still arriving."""
        self.stream.write(piece)
        self.stream.flush()

    def sync(self) -> None:
        self.stream.flush()
        os.fsync(self.stream.fileno())
        self.stream.close()
        sync_folder(self.path.parent)

    def keep(self) -> None:
        self._marker.unlink(missing_ok=True)
        self._lock.close()

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self.keep()
        self.close()

    def close(self) -> None:
        self._lock.close()
        with suppress(OSError):  # it was never synced, so what a full disk drops here was never promised
            self.stream.close()
