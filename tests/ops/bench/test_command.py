import json
import signal
import sys
import tempfile

import pytest

from ops import scratch
from ops.bench import commands, programs
from ops.bench.run import Bench
from tests.support.command import sononode
from tests.support.dicom import ScriptedAnalyser
from tests.support.needs import ROOT, program


@pytest.fixture(autouse=True)
def scripted(tmp_path, monkeypatch):
    """Nodes and baselines that load no model, and a check that nothing is left behind."""
    monkeypatch.setattr(scratch, "COMMAND", (sys.executable, "-m", "tests.support.scripted_cli"))
    monkeypatch.setattr(Bench, "analyser", ScriptedAnalyser())
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("SONONODE_DATA_DIR", str(tmp_path / "real"))
    yield
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "baselines"),
    [
        ("intake", {"Orthanc"}),
        ("study", {"analyze"}),
        ("images", {"3 stills"}),
        ("workers", {"one worker"}),
        ("pages", set()),
        ("commands", set()),
        ("results", set()),
        ("broker", set()),
    ],
)
def test_each_benchmark_gives_figures_beside_its_baseline(name, baselines):
    for needed in (("Orthanc", "orthanc"), ("storescu", "dcmtk"), ("cc", "gcc")):
        program(*needed)
    rows = json.loads(sononode("bench", name, "--quick", "--json"))["rows"]
    assert rows and all(row["figure"] > 0 for row in rows)
    assert {row["against"] for row in rows if "baseline" in row} == baselines


def test_an_absent_program_is_named_and_a_fault_costs_no_other_rows(monkeypatch):
    monkeypatch.setattr(programs.shutil, "which", lambda *_, **__: None)
    monkeypatch.setattr(commands, "measure", lambda *_: 1 / 0)
    said = sononode("bench", "commands", "intake", "results", "--quick", fails=True)
    assert "Orthanc is absent: install Debian's orthanc" in said and "| Key images of" in said
    assert "The benchmark commands failed: division by zero" in said
