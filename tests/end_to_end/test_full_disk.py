"""A disk that really fills: a small tmpfs, in a mount namespace of the test's own."""

import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from db.jobs import DUTIES
from db.tables import Image
from node.listener.statuses import Status
from tests.support.needs import ROOT, program
from tests.support.node import InlineNode, new_study
from tests.support.servers import ScriptedPacs
from workers.worker import make_runners


def fill_and_recover(disk):
    with ScriptedPacs() as pacs, InlineNode(disk, destinations=[pacs.destination()]) as node:
        runners = [make_runners(node.node, duty, threading.Event(), node.analyser)[0] for duty in DUTIES]
        images, ballast = new_study(6, shape=(600, 800)), disk / "ballast"
        ballast.write_bytes(bytes(node.node.folder.free_bytes() - 1_800_000))
        statuses = node.send(*images)
        assert set(statuses) == {0, Status.OUT_OF_RESOURCES}, statuses
        assert len(node.rows(Image)) == statuses.count(0)
        with suppress(OSError), ballast.open("ab") as more:
            more.write(bytes(3_000_000))
        for runner in runners:  # with no room for even a commit
            runner.drain()
        assert not pacs.received

        ballast.unlink()
        for runner in runners:
            runner.drain()
        node.send(*(image for image, status in zip(images, statuses, strict=True) if status))
        node.hurry()
        node.work()
        assert node.states(Image) == ["analysed"] * 6 and node.states() == ["delivered"]
        assert not node.stray_files() and node.damage() is None


def test_a_full_disk_loses_nothing(tmp_path):
    script = 'mount -t tmpfs -o size=160m tmpfs "$0" && exec "$@"'
    inside = [program("unshare", "util-linux"), "--user", "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    if subprocess.run([*inside, "true"], capture_output=True).returncode:
        pytest.skip("this machine doesn't let a user mount a tmpfs")
    command = [*inside, sys.executable, "-m", "tests.end_to_end.test_full_disk", tmp_path]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=180)
    assert run.returncode == 0, run.stderr[-3000:]


if __name__ == "__main__":
    fill_and_recover(Path(sys.argv[1]))
