import hashlib
import json

import pytest

from db.audit import query
from db.audit.actions import Action
from db.audit.chain import Event, sign
from db.audit.tables import events
from db.audit.verify import describe_restore, verify
from db.errors import RecordError
from tests.support.trails import fill, found, note, tamper, unguarded

COLUMNS = ", ".join(Event._fields[1:])
SHIFT_UP = ["UPDATE audit_events SET id = -id - 1 WHERE id >= 5", "UPDATE audit_events SET id = -id WHERE id < 0"]


def copy(source, number):
    return f"INSERT INTO audit_events SELECT {number}, {COLUMNS} FROM audit_events WHERE id = {source}"


def verdict_of(database):
    return verify(database.engine, database.trail)


def rewrite(database, chain):
    with unguarded(database) as connection:
        connection.execute(events.delete())
        connection.execute(events.insert(), [event._asdict() for event in chain])


@pytest.fixture
def database(database, monkeypatch):
    monkeypatch.setattr(query, "BATCH", 4)
    fill(database, 10)
    return database


def test_each_kind_of_tampering_is_named_at_its_first_event(database):
    swap = [f"UPDATE audit_events SET id = {new} WHERE id = {old}" for old, new in ((4, 99), (7, 4), (99, 7))]
    cases = {
        "delete the first": (["DELETE FROM audit_events WHERE id = 1"], 1),
        "delete one": (["DELETE FROM audit_events WHERE id = 6"], 6),
        "delete and close up": (
            ["DELETE FROM audit_events WHERE id = 9", "UPDATE audit_events SET id = 9 WHERE id = 10"],
            9,
        ),
        "cut the last": (["DELETE FROM audit_events WHERE id = 10"], 10),
        "cut the tail": (["DELETE FROM audit_events WHERE id > 6"], 7),
        "empty it": (["DELETE FROM audit_events"], 1),
        "insert before": ([copy(1, 0)], 0),
        "insert between": ([*SHIFT_UP, copy(2, 5)], 5),
        "append": ([copy(10, 11)], 11),
        "reorder": (swap, 4),
        "edit the time": (["UPDATE audit_events SET time_us = time_us + 1 WHERE id = 3"], 3),
        "blank a value": (["UPDATE audit_events SET patient_id = NULL WHERE id = 3"], 3),
        "move a value": (["UPDATE audit_events SET actor = ae_title, ae_title = NULL WHERE id = 3"], 3),
    }
    for column in Event._fields[2:]:
        cases[f"edit {column}"] = ([f"UPDATE audit_events SET {column} = '' WHERE id = 5"], 5)
    original = found(database)
    for name, (statements, first) in cases.items():
        assert verdict_of(database).damage is None
        tamper(database, *statements)
        damage = verdict_of(database).damage
        assert damage and damage.event == first and f"Event {first} " in damage.message, name
        rewrite(database, original)


@pytest.mark.parametrize("forgery", ["plain hash", "guessed key", "own key"])
def test_recomputing_the_hashes_without_the_key_fails(database, forgery):
    chain = found(database)
    chain[4] = chain[4]._replace(patient_id="someone else")
    for index in range(4, 10):
        event, previous = chain[index], chain[index - 1].mac
        if forgery == "own key":
            event = event._replace(key_id=hashlib.sha256(bytes(32)).hexdigest()[:12], action="audit.rotate")
        plain = hashlib.sha256((previous + json.dumps(event[:-1], separators=(",", ":"))).encode()).hexdigest()
        chain[index] = event._replace(mac=plain if forgery == "plain hash" else sign(bytes(32), previous, event[:-1]))
    rewrite(database, chain)
    assert verdict_of(database).damage.event == 5


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
@pytest.mark.parametrize("number", ["NULL", 2, 4, 10])
def test_a_row_with_a_used_number_or_none_shows(database, number):
    loosen = "ALTER TABLE audit_events DROP CONSTRAINT pk_audit_events, ALTER id DROP NOT NULL"
    with unguarded(database) as connection:
        name = connection.exec_driver_sql(
            "SELECT conname FROM pg_constraint WHERE contype = 'p' AND conrelid = 'audit_events'::regclass"
        ).scalar()
    tamper(database, loosen.replace("pk_audit_events", name), copy(2 if number == "NULL" else number, number))
    assert "inserted" in verdict_of(database).damage.message


def test_old_damage_hides_no_new(database):
    tamper(database, "UPDATE audit_events SET actor = 'x' WHERE id IN (2, 7)", "DELETE FROM audit_events WHERE id = 10")
    first, last, cut = verdict_of(database).sentences
    assert "Event 2 was changed" in first and "event 7" in last and "Event 10 and those after it" in cut


def test_a_cut_still_shows_after_the_node_has_written_past_it(database):
    tamper(database, "DELETE FROM audit_events WHERE id > 6")
    fill(database, 2)
    fill(database, 8)
    assert verdict_of(database).damage.event == 7


def test_an_acknowledged_restore_is_a_known_gap_and_excuses_no_later_cut(database):
    backup = found(database)
    note(database, Action.AUDIT_ROTATE)
    fill(database, 4)
    rewrite(database, backup)
    fill(database, 1)
    assert verdict_of(database).damage.event == 11

    details = describe_restore(database.engine, database.trail)
    note(database, Action.AUDIT_RESTORE, actor="os:ann", reason="The disk died.", details=details)
    fill(database, 6)
    verdict = verdict_of(database)
    (gap,) = verdict.anchoring.gaps
    assert (verdict.damage, gap.first, gap.last, gap.acknowledgement.id) == (None, 11, 15, 12)
    with pytest.raises(RecordError, match="no restore to acknowledge"):
        describe_restore(database.engine, database.trail)

    tamper(database, "DELETE FROM audit_events WHERE id > 16")
    assert verdict_of(database).damage.event == 17


def test_an_acknowledgement_needs_the_key_and_excuses_no_edit(database):
    tamper(database, "DELETE FROM audit_events WHERE id > 6")
    details = json.dumps(describe_restore(database.engine, database.trail))
    chain = found(database)
    rewrite(database, [*chain, chain[-1]._replace(id=7, action="audit.restore", details=details)])
    verdict = verdict_of(database)
    assert verdict.damage and verdict.anchoring.lost and not verdict.anchoring.gaps
    with pytest.raises(RecordError, match="doesn't explain"):
        describe_restore(database.engine, database.trail)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
class TestKeysAndCheckpoints:
    def test_a_retired_key_signs_nothing_new(self, database):
        note(database, Action.AUDIT_ROTATE)
        chain = found(database)
        for action in ("study.view", "audit.rotate"):
            forged = chain[0]._replace(id=12, action=action)
            mac = sign(database.trail.keys.secret(forged.key_id), chain[-1].mac, forged[:-1])
            rewrite(database, [*chain, forged._replace(mac=mac)])
            assert "not in use then" in verdict_of(database).damage.message

    def test_after_a_lost_key_the_trail_goes_on_and_says_what_it_cannot_check(self, database):
        database.trail.keys.path.unlink()
        note(database, Action.AUDIT_ROTATE)
        fill(database, 3)
        verdict = verdict_of(database)
        assert (verdict.damage.event, verdict.last_bad) == (1, 10)

    @pytest.mark.parametrize(
        "edit", [lambda text: text.replace('"id": 10', '"id": 6'), lambda text: "", lambda text: "[]"]
    )
    def test_a_changed_checkpoint_shows(self, database, edit):
        (path,) = database.trail.checkpoint_dir.iterdir()
        path.write_text(edit(path.read_text()))
        assert str(path) in verdict_of(database).damage.message

    def test_it_says_when_no_checkpoint_is_left(self, database):
        for path in (*database.trail.checkpoint_dir.iterdir(), *database.trail.copy_dir.iterdir()):
            path.unlink()
        assert "No checkpoint" in verdict_of(database).anchoring.sentence()

    @pytest.mark.parametrize("value", ["x'00ff'", "1.5"])
    def test_a_value_of_another_type_is_damage(self, database, value):
        for column in ("patient_id", "time_us", "key_id", "mac"):
            chain = found(database)
            tamper(database, f"UPDATE audit_events SET {column} = {value} WHERE id = 3")
            assert verdict_of(database).damage.event == 3
            rewrite(database, chain)
