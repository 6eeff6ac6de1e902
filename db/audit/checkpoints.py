"""Signed notes, kept outside the database, of how far the chain had come.

A checkpoint vouches for every event up to its own, so only each day's last one is kept. One that the database no longer
bears out is the evidence of a cut or a restore, and is never removed.
"""

import json
import os
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from sqlalchemy import Connection, select

from db.audit.chain import Event, sign
from db.audit.keys import Keys, sync_folder
from db.audit.tables import events


@dataclass(frozen=True)
class Checkpoint:
    id: int
    time_us: int
    mac: str
    key_id: str
    signature: str

    def is_signed_by(self, keys: Keys) -> bool:
        secret = keys.find(self.key_id)
        return secret is not None and self.signature == _signature(secret, self)

    def is_borne_out(self, connection: Connection) -> bool:
        return bool(connection.scalar(select(events.c.mac).where(events.c.id == self.id)) == self.mac)


def _signature(secret: bytes, head: Event | Checkpoint) -> str:
    return sign(secret, "checkpoint", (head.id, head.time_us, head.mac, head.key_id))


def read_checkpoints(folder: Path, prefix: str = "") -> dict[Path, Checkpoint | None]:
    """The checkpoints in a folder, with None for a file that isn't one."""
    found: dict[Path, Checkpoint | None] = {}
    for path in sorted(folder.glob(f"{prefix}*.json")):
        try:
            found[path] = Checkpoint(**json.loads(path.read_bytes()))
        except FileNotFoundError:
            continue  # a running node has just replaced it with a later one
        except (TypeError, ValueError):
            found[path] = None
    return found


def write_checkpoint(folder: Path, head: Event, keys: Keys, connection: Connection) -> None:
    day = f"{head.time:%Y%m%d}"
    path = folder / f"{day}-{head.id:012d}-{head.mac[:12]}.json"
    if path.exists():
        return
    checkpoint = Checkpoint(head.id, head.time_us, head.mac, head.key_id, _signature(keys.secret(head.key_id), head))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=folder, suffix=".part", delete=False) as file:
        file.write(json.dumps(asdict(checkpoint)) + "\n")
        file.flush()
        os.fchmod(file.fileno(), 0o644)  # the folder is private, and the node must read what a command under sudo wrote
        os.fsync(file.fileno())
    Path(file.name).replace(path)
    sync_folder(folder)
    for old_path, old in read_checkpoints(folder, day).items():
        if old and old.id < head.id and old.is_borne_out(connection):
            old_path.unlink(missing_ok=True)
