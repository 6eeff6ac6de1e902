import hashlib
import hmac
import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from db.audit.actions import Action
from db.audit.chain import sign
from db.audit.settings import AuditSettings
from db.audit.verify import verify
from db.database import Database
from db.errors import RecordError
from tests.support.needs import ROOT
from tests.support.trails import fill, found, note

WRITER = """
import sys, threading
from pathlib import Path
from db.database import Database

folder, url, name = sys.argv[1:]
print(flush=True), input()
database = Database(Path(folder), url or None)

def write(actor):
    for number in range(20):
        with database.write() as session:
            database.trail.record(session, "study.view", actor=actor, details={"n": number})
        database.trail.checkpoint(database.engine)
        if (actor, number) == ("0a", 10):
            with database.write() as session:
                database.trail.record(session, "audit.rotate")

other = threading.Thread(target=write, args=[name + "a"])
other.start(), write(name + "b"), other.join()
"""


def test_processes_that_start_write_and_rotate_at_once_keep_one_chain(tmp_path, database_url):
    Database(tmp_path, database_url).close()
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, database_url or "", str(n)], cwd=ROOT, **pipes)
        for n in range(4)
    ]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
        writer.stdin.flush()
    assert [writer.communicate()[1] for writer in writers] == [b""] * 4

    database = Database(tmp_path, database_url)
    verdict = verify(database.engine, database.trail)
    assert (verdict.damage, verdict.events, verdict.anchoring.newest.id) == (None, 161, 161)
    assert list(Counter(event.actor for event in found(database, action="study.view")).values()) == [20] * 8
    assert len(database.trail.keys.path.read_text().split()) == 2
    database.close()


def test_the_database_refuses_every_change(database):
    fill(database, 3)
    before = found(database)
    columns = "audit_events (id, time_us, action, outcome, host, key_id, mac) VALUES (2, 0, '', '', '', '', '')"
    own = {
        "sqlite": [f"REPLACE INTO {columns}"],
        "postgresql": [
            "TRUNCATE audit_events",
            "DELETE FROM audit_trail",
            f"INSERT INTO {columns} ON CONFLICT (id) DO UPDATE SET actor = 'x'",
        ],
    }
    common = [
        "UPDATE audit_events SET actor = 'x'",
        "DELETE FROM audit_events WHERE id = 3",
        "DELETE FROM audit_events",
    ]
    for statement in common + own[database.engine.dialect.name]:
        with pytest.raises(DBAPIError, match="append-only"), database.engine.begin() as connection:
            connection.exec_driver_sql(statement)
    assert found(database) == before


def test_an_event_commits_with_its_transaction_or_not_at_all(database):
    with pytest.raises(ZeroDivisionError), database.write() as session:
        database.trail.record(session, Action.STUDY_VIEW, actor="rolled back")
        raise ZeroDivisionError
    with database.write() as session:
        with session.begin_nested():
            database.trail.record(session, Action.STUDY_VIEW, actor="kept")
        with session.begin_nested() as inner:
            database.trail.record(session, Action.STUDY_VIEW, actor="rolled back")
            inner.rollback()
    assert [(event.id, event.actor) for event in found(database)] == [(1, "kept")]


def test_any_text_is_stored_found_and_verified(database):
    @settings(max_examples=25, suppress_health_check=list(HealthCheck))
    @given(st.text(st.characters(exclude_categories=()) | st.sampled_from("\0\ud800'%\\"), max_size=300))
    def store(value):
        note(database, patient_id=f"x{value}", reason=value, details={"value": value})
        assert found(database, patient_id=f"x{value}")

    store()
    assert verify(database.engine, database.trail).damage is None


def test_the_signature_of_stored_trails_never_changes():
    expected = hmac.new(b"k" * 32, b'ab[1,"\\u00e9",null]', hashlib.sha256).hexdigest()
    assert sign(b"k" * 32, "ab", (1, "é", None)) == expected


def test_the_key_is_private_outside_the_database_and_where_configured(tmp_path):
    places = AuditSettings(key_file=tmp_path / "secret" / "keys", checkpoint_dir=tmp_path / "elsewhere")
    database = Database(tmp_path / "data", audit=places)
    fill(database, 2)
    database.close()
    assert places.key_file.stat().st_mode & 0o777 == 0o600
    assert len(list(places.checkpoint_dir.iterdir())) == 1
    stored = b"".join(path.read_bytes() for path in (tmp_path / "data").iterdir())
    assert places.key_file.read_bytes().strip() not in stored


def test_hosts_with_their_own_copies_rotate_to_a_key_given_to_both(tmp_path, database, database_url):
    note(database)
    url = database_url or str(database.engine.url)
    other = Database(tmp_path / "other", url)
    with pytest.raises(RecordError, match="copy that file"):
        note(other)
    both = database.trail.keys.path.read_text() + "AB" * 32
    other.trail.keys.path.parent.mkdir()
    other.trail.keys.path.write_text(both.replace("\n", "\r\n"), "utf-8-sig")
    database.trail.keys.path.write_text(both)
    note(other)
    note(database, Action.AUDIT_ROTATE)
    note(other)
    first, second, third, fourth = (event.key_id for event in found(database))
    assert first == second != third == fourth
    assert verify(other.engine, other.trail).damage is None
    other.close()


def test_the_view_gives_the_time_in_utc(database):
    note(database, actor="ann", patient_id="007")
    with database.engine.connect() as connection:
        row = connection.execute(text("SELECT * FROM audit_trail WHERE time_utc > '2020-01-01'")).one()
    time = found(database)[0].time
    assert (row.actor, row.patient_id) == ("ann", "007")
    assert row.time_utc in (time, f"{time:%Y-%m-%d %H:%M:%S.%f}")
