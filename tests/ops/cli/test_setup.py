import os

import pytest
from typer.testing import CliRunner

from node.errors import NodeError
from ops.cli.main import app
from tests.support.command import sononode
from tests.support.dicom import ScriptedAnalyser, save
from tests.support.node import new_study, write_config
from tests.support.servers import free_port


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words])


@pytest.fixture(autouse=True)
def scripted(monkeypatch):
    monkeypatch.setattr("workers.worker.load_models", lambda settings: ScriptedAnalyser())


def verdicts(result):
    return {line[6:20].strip(): (line[:4].strip(), line[21:]) for line in result.output.splitlines()}


def test_init_writes_a_private_file_and_overwrites_none(tmp_path):
    path = tmp_path / "etc" / "node.toml"
    assert run("init", "--config", path).exit_code == 0
    assert "[[destinations]]" in path.read_text() and path.stat().st_mode & 0o077 == 0
    assert "exists already" in str(run("init", "--config", path).exception)


def test_check_passes_a_sound_node(tmp_path, pacs):
    result = run("check", "--config", write_config(tmp_path, destinations=[pacs.destination()]))
    assert result.exit_code == 0, result.output
    assert {"disk", "database", "broker", "models", "listener", "pacs"} <= set(verdicts(result))


def test_check_says_what_to_fix_for_each_fault(tmp_path, pacs):
    config = write_config(
        tmp_path,
        storage={"min_free_gb": 999_999},
        broker_url=f"redis://:hunter2@127.0.0.1:{free_port()}/0",
        dicom={"port": pacs.port},
        destinations=[pacs.destination(port=free_port())],
    )
    result = run("check", "--config", config)
    failed = {name: message for name, (verdict, message) in verdicts(result).items() if verdict == "FAIL"}
    assert isinstance(result.exception, NodeError) and "hunter2" not in result.output
    hints = {
        "disk": "storage.min_free_gb",
        "broker": "broker_url",
        "listener": "dicom.port",
        "pacs": "connection refused",
    }
    assert failed.keys() == hints.keys() and all(hint in failed[name] for name, hint in hints.items())


def test_route_says_which_and_why(tmp_path, pacs):
    routes = [{"name": "ed", "station": "ED*"}, {"name": "direct", "calling_ae": "US?", "forward": "pacs"}]
    config = write_config(tmp_path, destinations=[pacs.destination()], routes=routes)
    path = save(new_study(StationName="WARD")[0], tmp_path / "1.dcm")
    lines = run("route", path, "--calling-ae", "US1", "--config", config).output.splitlines()
    assert lines[:2] == ["no     ed: station is 'WARD', not 'ED*'", "TAKEN  direct: calling_ae is 'US1'"]
    assert "Originals to: pacs" in lines
    assert "No route matches" in run("route", path, "--config", config).output
    assert "isn't DICOM" in str(run("route", config, "--config", config).exception)


def test_check_as_root_leaves_nothing_in_another_users_folder(tmp_path, monkeypatch):
    config = write_config(tmp_path)
    (data := tmp_path / "data").mkdir()
    if os.geteuid() == 0:
        os.chown(data, 65534, -1)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    assert "sudo -u" in str(run("check", "--config", config).exception) and not any(data.iterdir())


def test_a_file_that_isnt_there_is_one_sentence(tmp_path):
    said = sononode("route", tmp_path / "1.dcm", "--config", write_config(tmp_path), fails=True)
    assert said == f"Error: {tmp_path / '1.dcm'} can't be used (No such file or directory)."
