"""Full disks, and senders that are slow, stall, vanish or crowd: nothing is lost and no stray file is left."""

import errno
import socket
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sqlalchemy.exc import OperationalError

from db.base import now
from db.tables import Image
from node.images.wrap import wrap_frames
from node.listener.statuses import Status
from node.storage import NewFile
from tests.support.dicom import save
from tests.support.node import new_study, storescu
from tests.support.raw_sender import RawSender
from tests.support.servers import wait_for


def test_above_the_watermark_the_answer_is_out_of_resources(node):
    (image,), node.node.folder.min_free_bytes = new_study(), 10**18
    assert node.send(image) == [Status.OUT_OF_RESOURCES]
    assert "storage.min_free_gb" in node.events("object.receive", outcome="refused")[0].reason
    assert not node.files()
    node.node.folder.min_free_bytes = 0
    assert node.send(image) == [0]


@pytest.mark.parametrize("step", ["append", "sync"])
def test_a_disk_that_fills_during_an_object(node, monkeypatch, step):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    images = new_study(2)
    with monkeypatch.context() as patch:
        patch.setattr(NewFile, step, full)
        assert node.send(*images) == [Status.OUT_OF_RESOURCES] * 2
    assert not node.files() and not node.rows(Image)
    assert node.send(*images) == [0, 0]


def test_a_failed_commit_is_no_success_and_its_file_is_tidied(node, monkeypatch):
    def away(*_):
        raise OperationalError("", None, Exception("server closed the connection"))

    monkeypatch.setattr("db.jobs.add", away)
    assert node.send(*new_study()) == [Status.OUT_OF_RESOURCES]
    node.work()
    assert not node.files() and not node.rows(Image) and not node.rows()


@pytest.mark.parametrize(("ending", "reason"), [("cut", "was cut"), ("stall", "fell silent"), ("abort", "aborted")])
def test_a_transfer_that_ends_halfway(start_node, ending, reason):
    node = start_node(dicom={"timeout_seconds": 3 if ending == "stall" else 120})
    (image,) = new_study()
    with RawSender(node.port, image) as sender:
        message = sender.message()
        whole_pdus = 6 + int.from_bytes(message[2:6]) + 6 + 4096
        sender.socket.sendall(message[: whole_pdus if ending == "abort" else whole_pdus + 999])
        wait_for(node.files)
        if ending == "cut":
            sender.socket.shutdown(socket.SHUT_RDWR)
        elif ending == "abort":
            sender.socket.sendall(b"\7\0\0\0\0\4\0\0\0\0")
        (closed,) = wait_for(lambda: node.events("association.close"))
    assert closed.outcome == "failure" and reason in closed.reason
    assert not node.files() and not node.rows(Image)


def test_a_slow_clip_keeps_its_study_open(node, pacs):
    still, slow = new_study(2)
    assert node.send(still) == [0]
    with RawSender(node.port, slow) as sender:
        message = sender.message()
        sender.socket.sendall(message[:5000])
        first = wait_for(lambda: (until := node.rows()[0].quiet_at) > now() and until)
        wait_for(lambda: node.rows()[0].quiet_at > first)
        node.work()
        assert node.states() == ["receiving"] and not pacs.received
        sender.socket.sendall(message[5000:])
        assert sender.response().Status == 0
    node.hurry()
    node.work()
    (sr,) = pacs.of("SR")
    assert len(sr.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence) == 2


@pytest.mark.parametrize(("theirs", "ours"), [(0, 0), (32, 16)])
def test_any_size_of_pdu_either_way(node, theirs, ours):
    (image,) = new_study()
    with RawSender(node.port, image, max_pdu=theirs) as sender:
        sender.socket.sendall(sender.message(ours))
        response = sender.response()
    assert (response.Status, response.MessageIDBeingRespondedTo) == (0, 7)
    assert response.AffectedSOPInstanceUID == image.SOPInstanceUID
    assert (node.node.folder / node.rows(Image)[0].path).read_bytes().endswith(image.PixelData)


def test_32_senders_at_once(start_node, database_url, tmp_path):
    node = start_node(database_url=database_url)
    everyone = save(new_study()[0], tmp_path / "shared.dcm")
    paths = [[save(image, tmp_path / image.SOPInstanceUID) for image in new_study(3)] for _ in range(32)]
    with ThreadPoolExecutor(32) as pool:
        runs = list(pool.map(lambda own: storescu(node.port, "-R", everyone, *own), paths))
    assert [run.stderr for run in runs if run.returncode] == []
    assert len(node.events("object.receive", outcome="success")) == 32 * 4
    assert (len(node.rows()), len(node.rows(Image))) == (33, 97)
    assert not node.stray_files() and node.damage() is None


def test_a_large_clip_goes_to_disk_and_not_to_memory(node, tmp_path):
    path = save(wrap_frames(np.zeros((120, 600, 800), np.uint8), 0.3), tmp_path / "clip.dcm")
    tracemalloc.start()
    try:
        assert storescu(node.port, "-R", path).returncode == 0
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert node.rows(Image)[0].size > 57_000_000 > 20 * peak
