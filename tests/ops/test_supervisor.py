import os
import signal
import socket
import subprocess
import threading
import urllib.request

import psutil
import pytest

from db.tables import Image
from tests.support.needs import ROOT
from tests.support.node import Record, Serving, new_study, sononode, write_config
from tests.support.scripted_cli import HANGS, KILLS
from tests.support.servers import ScriptedPacs, wait_for

PARTS = {"listen", "analyse", "report", "deliver", "console"}


def marked(image, mark):
    image.PixelData = bytes([mark]) + image.PixelData[1:]
    return image


def test_serve_runs_every_part_restarts_one_that_dies_and_stops_on_sigterm(tmp_path, pacs):
    over = threading.Event()
    with ScriptedPacs() as stuck:
        stuck.answer = lambda event: over.wait(180) and 0
        destinations = [stuck.destination("stuck", timeout_seconds=180), pacs.destination()]
        node = Record(write_config(tmp_path, destinations=destinations))
        with Serving(node.config) as serving:
            os.kill(first := serving.pid("listen"), signal.SIGKILL)
            wait_for(lambda: serving.pid("listen") != first)
            assert node.send(*new_study(), *new_study()) == [0, 0]
            wait_for(lambda: len(pacs.of("SR")) == 2, "results, while another destination hangs")
            over.set()
            wait_for(lambda: node.states() == ["delivered"] * 2)
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert opener.open(f"http://127.0.0.1:{node.settings.console.port}/readyz", timeout=120).status == 200
            children = psutil.Process(serving.process.pid).children()
            assert serving.stop() == 0
    assert len(children) == len(PARTS) and not any(child.is_running() for child in children)
    assert {event.facts["part"] for event in node.events("node.stop", outcome="success")} == PARTS
    assert [event.reason for event in node.events("node.stop", outcome="failure")] == ["It was killed by signal 9."]
    assert len(node.events("node.start")) == len(PARTS) + 1
    assert len(node.events("config.change")) == len(node.events("model.change")) == 1
    assert [entry["part"] for entry in serving.entries() if entry["level"] != "info"] == ["supervisor"]
    assert not any(secret in serving.log.read_text() for secret in ("Quillfeather", "P4711", "A100"))
    newest = max(path.name for path in (node.settings.data_dir / "audit" / "checkpoints").iterdir())
    assert int(newest.split("-")[1]) == len(node.events()) and node.damage() is None


@pytest.mark.parametrize("mark", [KILLS, HANGS])
def test_an_image_that_kills_or_hangs_its_worker_fails_and_the_study_goes_on(start_node, pacs, mark):
    workers = {"max_attempts": 2, "lease_seconds": 2, "job_seconds": 4 if mark == HANGS else 600}
    node = start_node(destinations=[pacs.destination()], workers=workers)
    bad, good = new_study(2)
    node.send(marked(bad, mark), good)
    with Serving(node.config, "worker", "--duty", "analyse"):
        wait_for(lambda: "received" not in node.states(Image))
    node.work()
    assert node.states(Image) == ["failed", "analysed"] and len(pacs.of("SR")) == 1
    assert node.rows(Image)[0].reason == "The analysis kept failing. Its worker died or hung."


def test_parts_end_with_a_supervisor_that_is_killed(tmp_path):
    with Serving(write_config(tmp_path), "listen") as serving:
        listener = psutil.Process(serving.pid("listen"))
        serving.stop(signal.SIGKILL)
        wait_for(lambda: not listener.is_running() or listener.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.parametrize(("command", "section"), [("listen", "dicom"), ("console", "console")])
def test_a_port_in_use_ends_it_with_one_sentence(tmp_path, command, section):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        config = write_config(tmp_path, **{section: {"port": (port := taken.getsockname()[1])}})
        run = subprocess.run(
            sononode(command, "--config", config), cwd=ROOT, capture_output=True, text=True, timeout=180
        )
    last = run.stderr.splitlines()[-1]
    assert run.returncode == 1 and last.startswith("Error: ") and f"listen on 127.0.0.1:{port}" in last
