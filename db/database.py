"""The connection to SQLite or PostgreSQL, and the two kinds of transaction."""

import fcntl
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from db.audit.settings import AuditSettings
from db.audit.trail import Trail
from db.errors import RecordError

MIGRATIONS = Path(__file__).parent / "migrations"
WAIT_SECONDS = 60
_TAKE_TURN = {
    "sqlite": "BEGIN IMMEDIATE",
    "postgresql": f"SELECT pg_advisory_xact_lock({int.from_bytes(b'sononode')})",
}


class Database:
    """An open database at the newest schema, with its audit trail. Threads may share it; forked children may not."""

    def __init__(self, data_dir: Path, url: str | None = None, audit: AuditSettings | None = None) -> None:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not any(data_dir.iterdir()) and data_dir.stat().st_uid == os.getuid():
            data_dir.chmod(0o700)  # made for the node by hand; a folder that holds other things is left as it is
        self.engine = _engine(make_url(url) if url else URL.create("sqlite", database=str(data_dir / "sononode.db")))
        self.trail = Trail(audit or AuditSettings(), data_dir)
        # SQLite makes a waiting writer sleep and try again. These locks wake the next thread or process at once.
        self._turn = threading.Lock()
        self._turn_file = _sqlite_files(self.engine.url) if self.engine.dialect.name == "sqlite" else None
        try:
            self._migrate()
        except DBAPIError as error:
            cause = str(error.orig).strip().splitlines()[0]
            raise RecordError(f"The database at {self.engine.url} can't be opened ({cause}).") from error

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that commits when the block ends, or rolls back if it raises. Never nest two.

        Writers take turns across all processes, on PostgreSQL as on SQLite. The audit chain needs one order of events
        anyway, and this way what a block reads still holds when it commits. So keep disk and network out of it.
        """
        if not self._turn.acquire(timeout=WAIT_SECONDS):
            raise RecordError(f"The database has been busy for {WAIT_SECONDS} seconds.")
        try:
            self._lock_file(fcntl.LOCK_EX)
            with Session(self.engine, expire_on_commit=False) as session, session.begin():
                session.connection().exec_driver_sql(_TAKE_TURN[self.engine.dialect.name])
                yield session
        finally:
            self._lock_file(fcntl.LOCK_UN)
            self._turn.release()

    def read(self) -> Session:
        """A session for a `with` block that only reads. It waits for no writer, and its rows stay usable after."""
        return Session(self.engine, autoflush=False)

    def close(self) -> None:
        self.engine.dispose()
        if self._turn_file:
            self._turn_file.close()
            self._turn_file = None

    def _lock_file(self, operation: int) -> None:
        if self._turn_file:
            fcntl.flock(self._turn_file, operation)

    def _migrate(self) -> None:
        # File names give the revisions, because importing Alembic would double the time of a short command.
        known = sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
        self._lock_file(fcntl.LOCK_EX)  # the first connection switches SQLite to WAL, and that waits for no one
        try:
            connection = self.engine.connect()
        finally:
            self._lock_file(fcntl.LOCK_UN)
        with connection:
            current = _revision(connection)
        if current == known[-1]:
            return
        if current and current not in known:
            raise RecordError(f"The database at {self.engine.url} was written by a newer sononode: upgrade this one.")
        from alembic import command
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with self.write() as session:
            config.attributes["connection"] = session.connection()
            command.upgrade(config, "head")


def _sqlite_files(url: URL) -> BinaryIO:
    """Make the database's file, private, if it is new. Returns the file by whose lock writers take turns."""
    turn = Path(f"{url.database}-turn")
    for path in (Path(str(url.database)), turn):
        if not path.exists():
            path.touch(mode=0o600)
    return turn.open("rb")


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.execute(text("SELECT version_num FROM alembic_version")).scalar()


def _engine(url: URL) -> Engine:
    # Parameters are hidden so that no error message repeats a patient's name.
    if url.get_backend_name() == "postgresql":
        # A writer that freezes, or whose host vanishes, must not keep the turn.
        options = f"-c lock_timeout={WAIT_SECONDS}s -c tcp_keepalives_idle=20 -c tcp_user_timeout=30s"
        return create_engine(
            url.set(drivername="postgresql+psycopg"),
            hide_parameters=True,
            pool_pre_ping=True,
            connect_args={"connect_timeout": 10, "options": options, "tcp_user_timeout": 30_000},
        )
    # The driver begins no transaction by itself: `write` does, so that it covers reads and DDL too.
    engine = create_engine(url, hide_parameters=True, connect_args={"timeout": WAIT_SECONDS, "isolation_level": None})
    event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")
