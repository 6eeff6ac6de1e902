"""The secrets that sign the chain: a private file with one key a line, in hexadecimal, oldest first."""

import hashlib
import os
import secrets
from pathlib import Path

from db.errors import RecordError

KEY_BYTES = 32


def sync_folder(folder: Path) -> None:
    """Make a new file's name survive a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Keys:
    """The file is read again for an unknown key, so a running process follows a rotation."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._secrets: dict[str, bytes] = {}

    def find(self, key_id: str) -> bytes | None:
        if key_id not in self._secrets:
            self._read()
        return self._secrets.get(key_id)

    def secret(self, key_id: str) -> bytes:
        if (secret := self.find(key_id)) is None:
            raise RecordError(
                f"The audit trail is signed with key {key_id}, which is not in {self.path}: copy that file from the"
                " node's other hosts or its backup, or run `sononode audit rotate-key` if it is lost for good."
            )
        return secret

    def newest(self) -> str:
        """The last key's ID. The first key is made here; the caller holds the chain's lock, so only one is."""
        self._read()
        return next(reversed(self._secrets)) if self._secrets else self.add()

    def oldest(self) -> str | None:
        """The first key's ID, which tells one trail from another."""
        if not self._secrets:
            self._read()
        return next(iter(self._secrets), None)

    def after(self, key_id: str | None) -> str:
        """The key to rotate to: one that was put in the file after this one, or else a new one."""
        self._read()
        return self.newest() if key_id in list(self._secrets)[:-1] else self.add()

    def add(self) -> str:
        """Make a key and return its ID. It is on disk before anything is signed with it."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.touch(mode=0o600)
        with self.path.open("a") as file:
            # An edited file may lack its last line break.
            file.write(("\n" if file.tell() else "") + secrets.token_hex(KEY_BYTES) + "\n")
            file.flush()
            os.fsync(file.fileno())
        sync_folder(self.path.parent)
        return self.newest()

    def _read(self) -> None:
        try:
            found = [bytes.fromhex(word) for word in self.path.read_text("utf-8-sig").split()]
        except FileNotFoundError:
            found = []
        except ValueError:
            found = [b""]
        if any(len(secret) != KEY_BYTES for secret in found):
            raise RecordError(f"Each line of the audit key file {self.path} must be 64 hexadecimal digits.")
        self._secrets = {hashlib.sha256(secret).hexdigest()[:12]: secret for secret in found}
