import json
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from db.audit.actions import Action
from db.database import Database
from db.errors import RecordError
from models.findings import Algorithm
from ops.cli.audit import audit
from tests.support.trails import fill, found, note, tamper

MODEL = Algorithm("liver_mass", "1.2.0", "b" * 64, ())


@pytest.fixture
def database(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    database = Database(tmp_path / "data")
    fill(database, 3)
    yield database
    database.close()


def run(*words):
    return CliRunner().invoke(audit, words, catch_exceptions=False)


def test_query_prints_one_event_a_line_and_is_audited(database):
    lines = run("query", "--json", "--ae-title", "US1", "--last", "2", "--timezone", "Asia/Tokyo").stdout.splitlines()
    assert [(row["patient_id"], row["time"][-6:]) for row in map(json.loads, lines)] == [
        ("P1", "+09:00"),
        ("P2", "+09:00"),
    ]
    assert len(run("query", "--patient", "P1", "--since", "yesterday").stdout.splitlines()) == 1
    first, second = found(database, action="audit.query")
    assert first.actor.startswith("os:") and first.facts == {"ae_title": "US1"} and second.patient_id == "P1"
    assert "No event matches" in run("query", "--patient", "nobody").stderr


def test_a_senders_text_steers_no_terminal_and_fakes_no_line(database):
    note(database, patient_id="X\n   99  fake\x1b[2J", study_uid="1.2")
    (line,) = run("query", "--study", "1.2").stdout.splitlines()
    assert r"X\n   99  fake\x1b[2J" in line


def test_export_writes_a_private_file_and_overwrites_none(database):
    run("export", "--out", "all.JSONL")
    path = Path("all.JSONL")
    assert [json.loads(line)["id"] for line in path.read_text().splitlines()] == [1, 2, 3]
    assert path.stat().st_mode & 0o777 == 0o600
    with pytest.raises(RecordError, match="exists already"):
        run("export", "--out", "all.JSONL")
    assert len(run("export", "--patient", "P0").stdout.splitlines()) == 2
    assert [event.facts["format"] for event in found(database, action="audit.export")] == ["jsonl", "csv"]


def test_one_command_each_for_a_patient_and_for_a_model(database):
    note(database, Action.RESULT_CREATE, patient_id="P1", models=[MODEL], instance_uid="2.25.9", details={"kind": "sr"})
    note(database, Action.DELIVERY_SEND, patient_id="P1", destination="cloud", details={"kind": "sr"})
    text = run("patient", "P1").stdout
    assert "Sent\n  Destination: cloud\n    sr: 1;" in text and "P2" not in text
    assert all("Nothing was received" in run("patient", "p1").stderr for _ in range(2))
    assert json.loads(run("reports", "liver_mass@1.2.0", "--json").stdout)["instance_uid"] == "2.25.9"
    assert run("reports", "liver_mass@1.2").stdout == ""


def test_a_restored_file_fails_until_it_is_acknowledged(database):
    database.close()
    shutil.copy("data/sononode.db", "backup.db")
    run("rotate-key")
    assert run("verify").exit_code == 0
    shutil.copy("backup.db", "data/sononode.db")
    result = run("verify")
    assert result.exit_code == 1 and "Event 4 and those after it" in result.stdout
    run("acknowledge-restore", "--reason", "Last night's backup")
    result = run("verify")
    assert result.exit_code == 0 and "Known gap: a restore lost events 4 to at least 5" in result.stdout
    assert [event.outcome for event in found(database, action="audit.verify")] == ["failure", "success"]


@pytest.mark.parametrize("meanwhile", ["query", "rotate-key"])
def test_a_whole_data_folder_that_is_put_back_fails_under_default_settings(database, meanwhile):
    database.close()
    shutil.copytree("data", "backup")
    run(meanwhile)
    shutil.rmtree("data")
    shutil.copytree("backup", "data")
    for _ in range(2):
        result = run("verify")
        assert result.exit_code == 1 and "Event 4 and those after it" in result.stdout
    run("acknowledge-restore", "--reason", "Last night's backup")
    result = run("verify")
    assert result.exit_code == 0 and "Known gap" in result.stdout and "would not show" not in result.stdout


def test_a_new_node_in_an_old_ones_place_is_not_damaged(database):
    database.close()
    shutil.rmtree("data")
    with closing(Database(Path("data"))) as new:
        fill(new, 1)
    assert run("verify").exit_code == 0


def test_with_no_place_beside_the_data_folder_the_trail_goes_on_and_verify_warns(database):
    shutil.rmtree("data-checkpoints")
    Path("data-checkpoints").touch()
    assert run("query").exit_code == 0
    result = run("verify")
    assert result.exit_code == 0 and "older copy of that folder would not show" in result.stdout


def test_the_program_exits_non_zero_on_damage(database):
    tamper(database, "UPDATE audit_events SET key_id = 'x' WHERE id = 3")
    result = subprocess.run([Path(sys.prefix, "bin", "sononode"), "audit", "verify"], capture_output=True, text=True)
    assert result.returncode == 1 and "damaged. Event 3 " in result.stdout and "Traceback" not in result.stderr


def test_a_missing_table_or_database_is_never_taken_for_an_empty_trail(database, tmp_path, monkeypatch):
    tamper(database, "DROP VIEW audit_trail", "DROP TABLE audit_events")
    with pytest.raises(RecordError, match="can't be used"):
        run("verify")
    monkeypatch.chdir(tmp_path / "data")
    with pytest.raises(RecordError, match="no database"):
        run("verify")
