import os
import re
import subprocess
import urllib.request
from pathlib import Path

import pytest

from tests.support.dicom import save
from tests.support.needs import ROOT
from tests.support.node import new_study, sononode
from tests.support.servers import Server, wait_for


def test_the_phantom_is_measured_and_keep_gives_a_login(tmp_path):
    # A real node's settings, which the demo must leave alone.
    real = {"PYTHONPATH": str(ROOT), "SONONODE_DATA_DIR": str(tmp_path / "real")}
    with Server(sononode("demo", "--keep", scripted=False), tmp_path, env=os.environ | real) as demo:
        wait_for(lambda: "Ctrl-C" in demo.log.read_text() or not demo.is_running(), "the demo", 600)
        said = demo.log.read_text()
        address = re.search(r"(http://\S+) +user demo, password \S{12}", said)
        assert address, said
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert b"password" in opener.open(address[1], timeout=120).read()
        assert demo.stop() == 0
    assert not Path(re.search(r"--config (\S+)", said)[1]).exists() and not (tmp_path / "real").exists()
    assert "1 SR" in said and "and verifies" in said
    rows = [re.split(r"\s{2,}", line) for line in said.partition("Label\n")[2].partition("\n\n")[0].splitlines()]
    assert [row[0] for row in rows] == ["Liver mass", "Renal cyst", "Renal cyst", "Kidney length"]
    for _, true, measured, *_ in rows:
        assert measured != "not found", said
        assert [float(mm) for mm in measured.split(" x ")] == pytest.approx(
            list(map(float, true.split(" x "))), rel=0.1
        )


def test_a_folder_of_ones_own_files(tmp_path):
    whole, bare = new_study(2)
    save(whole, tmp_path / "in" / "deep" / "IM1")
    bare.preamble = None
    del bare.file_meta
    bare.save_as(tmp_path / "in" / "IM2", implicit_vr=True)
    (tmp_path / "in" / "notes.dcm").write_text("not DICOM")
    run = subprocess.run(sononode("demo", tmp_path / "in", scripted=False), cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "notes.dcm wasn't taken. The file isn't DICOM." in run.stdout and "Phantom" not in run.stdout
    counts = re.search(r"Study 1 \((.*?)\)", run.stdout)[1]
    assert sum(map(int, re.findall(r"\d+", counts))) == 2 and "failed" not in counts
