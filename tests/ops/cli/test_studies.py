import json

from sqlalchemy.exc import OperationalError
from typer.testing import CliRunner

from ops.cli.main import app
from tests.support.node import new_study, write_config


def run(node, *words):
    result = CliRunner().invoke(app, [*map(str, words), "--config", str(node.config)])
    return result.output if result.exit_code == 0 else f"Error: {result.exception}"


def test_a_parked_study_is_seen_and_mended(node, pacs):
    node.process(*new_study(PatientID="P1\x1b[2J", AccessionNumber="FINE"))
    pacs.answer = lambda event: 0xC000
    (image,) = new_study()
    node.process(image)
    assert "\x1b" not in run(node, "studies")
    (parked,) = map(json.loads, run(node, "studies", "--state", "Parked", "--json").splitlines())
    assert (parked["id"], parked["study_uid"]) == (2, image.StudyInstanceUID) and "0xC000" in parked["reason"]
    assert image.SOPInstanceUID in run(node, "studies", "A100")

    pacs.answer, count = lambda event: 0, len(pacs.received)
    assert run(node, "retry") == run(node, "resend", "FINE") == f"Queued {count} objects.\n"
    assert run(node, "reprocess", image.StudyInstanceUID) == "Queued 1 images.\n"
    node.work()
    assert node.states() == ["delivered"] * 2 and len(pacs.received) == 3 * count
    actions = {event.action for event in node.events() if (event.actor or "").startswith("os:")}
    assert actions >= {"study.search", "study.view", "delivery.retry", "study.resend", "study.reprocess"}


def test_release_takes_a_uid_for_both_its_patients(node):
    ann, bea = new_study(2)
    bea.PatientID = "P9"
    node.process(ann, bea)
    assert run(node, "release", ann.StudyInstanceUID) == "Released study 1.\nReleased study 2.\n"
    assert "isn't held" in run(node, "release", 1)


def test_what_is_typed_must_name_one_study(node):
    node.process(*new_study(AccessionNumber="2"), *new_study())
    assert "could mean several studies: give '#1' or '#2'" in run(node, "resend", "2")
    assert run(node, "reprocess", "#2") == "Queued 1 images.\n"
    assert "No study has" in run(node, "studies", "' OR 1=1 --")
    assert "did you mean parked" in run(node, "studies", "--state", "parkd")
    assert "--from (pacs)" in run(node, "fetch", "A1", "--from", "other")


def test_a_folder_where_no_node_has_run_is_not_taken_for_an_empty_node(tmp_path):
    result = CliRunner().invoke(app, ["studies", "--config", str(write_config(tmp_path))])
    assert "There is no database" in str(result.exception) and not (tmp_path / "data").exists()


def test_a_database_that_fails_midway_is_one_sentence(node, monkeypatch):
    def full(*_):
        raise OperationalError("INSERT", None, Exception("database or disk is full"))

    monkeypatch.setattr("ops.studies.search", full)
    assert run(node, "studies") == "Error: The database failed: database or disk is full."
