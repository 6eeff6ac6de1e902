"""The broker that needs no server: a Kombu transport with one file for each queue.

Every message in a queue says the same thing, that the queue has work, so a new one replaces the one that waits. Nothing
piles up while workers are away, and a look costs one system call. Kombu's own filesystem transport lists its folder at
each look, and can hand over a message that is half written.
"""

import uuid
from pathlib import Path
from queue import Empty
from typing import Any
from urllib.parse import quote

from kombu.transport import virtual
from kombu.utils.json import dumps, loads


class Channel(virtual.Channel):
    def _path(self, name: str) -> Path:
        return Path(self.connection.client.transport_options["folder"], quote(name, safe=""))

    def _put(self, queue: str, message: Any, **_options: Any) -> None:
        draft = self._path(f".{uuid.uuid4().hex}")
        try:
            draft.write_text(dumps(message))
            draft.replace(self._path(queue))
        finally:
            draft.unlink(missing_ok=True)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        try:
            with self._path(queue).open() as file:
                # A message that has just replaced this one goes too, but the work that it stands for is done after.
                self._path(queue).unlink()
                return loads(file.read())
        except (FileNotFoundError, ValueError):  # nothing is synced, so a power cut can leave an empty file
            raise Empty from None

    def _size(self, queue: str) -> int:
        return int(self._path(queue).exists())

    def _purge(self, queue: str) -> int:
        size = self._size(queue)
        self._path(queue).unlink(missing_ok=True)
        return size


class Transport(virtual.Transport):
    Channel = Channel
    driver_type = driver_name = "folder"
    polling_interval = 0.01
