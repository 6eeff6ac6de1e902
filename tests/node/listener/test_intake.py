import os
import stat

import pydicom
import pytest
from pydicom import uid
from pynetdicom.dsutils import split_dataset

from db.tables import Image, Job
from node.listener.statuses import Status
from tests.support.dicom import save, scanner_files, with_streams
from tests.support.node import new_study, storescu
from tests.support.raw_sender import RawSender


def data_set(path):
    return path.read_bytes()[split_dataset(path)[1] :]


def as_class(image, sop_class, **attributes):
    image.SOPClassUID = image.file_meta.MediaStorageSOPClassUID = sop_class
    image.update(attributes)
    return image


def test_success_means_a_file_a_row_a_job_and_an_event(start_node, database_url):
    node = start_node(database_url=database_url)
    (image,) = new_study()
    assert node.send(image) == [0]

    (row,), (job,), (event,) = node.rows(Image), node.rows(Job), node.events("object.receive")
    assert pydicom.dcmread(node.node.folder / row.path) == image
    assert (job.queue, job.subject) == ("analyse", row.id)
    assert (event.patient_id, event.ae_title, event.address) == ("P4711", "US1", "127.0.0.1")
    assert (event.instance_uid, event.study_uid) == (image.SOPInstanceUID, image.StudyInstanceUID)
    assert [e.action for e in node.events()] == ["association.open", "object.receive", "association.close"]
    assert not node.stray_files()


def test_the_file_and_its_folder_are_synced_before_the_row_is_there(node, monkeypatch):
    synced, sync = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda fd: (sync(fd), synced.append((os.fstat(fd), len(node.rows(Image))))))
    node.send(*new_study())
    path = node.node.folder / node.rows(Image)[0].path
    before_the_row = {(seen.st_ino, seen.st_size) for seen, rows in synced if not rows}
    assert {(each.stat().st_ino, each.stat().st_size) for each in (path, path.parent)} <= before_the_row


def test_every_scanner_file_is_taken_in_its_own_syntax_and_none_fails(node):
    files = scanner_files()
    for row in files:
        known = {image.id for image in node.rows(Image)}
        assert node.send(row["path"]) == [0], row["file"]
        for image in (image for image in node.rows(Image) if image.id not in known):
            stored = node.node.folder / image.path
            assert pydicom.filereader.read_file_meta_info(stored).TransferSyntaxUID == row["transfer_syntax"].split()[0]
            assert data_set(stored) == data_set(row["path"])
    assert [event.outcome for event in node.events("object.receive")] == ["success"] * len(files) == ["success"] * 24
    node.work("analyse")
    assert set(node.states(Image)) <= {"analysed", "skipped", "conflict", "superseded"}


@pytest.mark.parametrize(
    ("option", "syntax"), [("-xi", uid.ImplicitVRLittleEndian), ("-xe", uid.ExplicitVRLittleEndian)]
)
def test_storescu_sends_stills_and_retired_classes(node, tmp_path, option, syntax):
    still, retired = new_study(2)
    paths = [save(still, tmp_path / "1"), save(as_class(retired, "1.2.840.10008.5.1.4.1.1.6"), tmp_path / "2")]
    assert storescu(node.port, "-R", option, *paths).returncode == 0
    node.work()
    assert node.states(Image) == ["analysed"] * 2
    assert {pydicom.dcmread(node.node.folder / i.path).file_meta.TransferSyntaxUID for i in node.rows(Image)} == {
        syntax
    }


def test_other_objects_are_kept_unanalysed_and_the_images_still_arrive(node, pacs):
    sr, pdf, ct, image = new_study(4)
    classes = (uid.ComprehensiveSRStorage, uid.EncapsulatedPDFStorage, uid.CTImageStorage)
    assert node.send(*map(as_class, (sr, pdf, ct), classes), image) == [0] * 4
    assert [job.queue for job in node.rows(Job)].count("analyse") == 1
    node.work()
    assert node.states(Image) == ["skipped", "skipped", "skipped", "analysed"]
    assert "CT Image Storage" in node.rows(Image)[2].reason == node.events("object.receive")[2].reason
    assert len(node.events("image.analyse")) == len(pacs.of("SR")) == 1


def test_a_private_class_and_video_are_declined_and_the_rest_runs(node):
    private, video, image = new_study(3)
    as_class(private, "1.2.392.200036.9116.7.8.1.1.1")
    with_streams(as_class(video, uid.UltrasoundMultiFrameImageStorage), [b"\0\0\1\xb3"], uid.MPEG2MPML)
    assert node.send(private, video, image) == ["declined", "declined", 0]
    node.work()
    assert [row.sop_instance_uid for row in node.rows(Image)] == [image.SOPInstanceUID]
    assert "MPEG2" in node.events("association.open")[0].reason
    assert node.states() == ["delivered"]


@pytest.mark.filterwarnings("ignore")
def test_a_senders_text_names_no_file_and_fits_every_database(start_node, database_url, tmp_path):
    node = start_node(database_url=database_url)
    (image,) = new_study(StudyInstanceUID="../../x", SeriesInstanceUID="/tmp/y", PatientID="a\0b" + "c" * 9000)
    image.SOPInstanceUID = "../x"
    before = set(tmp_path.rglob("*"))
    assert node.send(image) == [0]
    (row,) = node.rows(Image)
    assert row.sop_instance_uid == "../x"
    assert all(path.is_relative_to(node.settings.data_dir) for path in set(tmp_path.rglob("*")) - before)
    assert node.files() == {row.path}


def test_an_object_without_a_study_or_a_readable_header_is_refused_with_the_reason(node):
    orphan, image = new_study(2)
    del orphan.StudyInstanceUID
    assert node.send(orphan, image) == [Status.MISSING_UID, 0]
    with RawSender(node.port, image) as sender:
        sender.socket.sendall(sender.message(data_set=b"\x08\x00\x40\x11SQ\0\0\xff\xff\xff\xff\xfe\xff"))
        assert sender.response().Status == Status.CANNOT_UNDERSTAND
    first, second = node.events("object.receive", outcome="refused")
    assert (first.reason, first.patient_id) == ("The object has no Study Instance UID.", "P4711")
    assert "damaged" in second.reason
    assert len(node.files()) == 1


def test_limits_refuse_the_object_and_not_the_association(start_node):
    node = start_node(limits={"bytes_per_object": 20_000, "images_per_study": 2, "pixels_per_frame": 13_000})
    (huge,), (wide,) = new_study(shape=(200, 200)), new_study(shape=(100, 140))
    assert node.send(huge, *new_study(3), wide) == [Status.OVER_LIMIT, 0, 0, Status.OVER_LIMIT, 0]
    too_big, too_many = node.events("object.receive", outcome="refused")
    assert "limits.bytes_per_object" in too_big.reason and "limits.images_per_study" in too_many.reason
    node.work()
    assert node.states(Image) == ["analysed", "analysed", "failed"]
    assert "limits.pixels_per_frame" in node.rows(Image)[-1].reason
    assert not node.stray_files()


def test_the_data_folder_is_private(tmp_path, start_node):
    (tmp_path / "node" / "data").mkdir(mode=0o755, parents=True)
    node = start_node()
    node.process(*new_study())
    paths = [node.settings.data_dir, *node.settings.data_dir.rglob("*")]
    assert [path for path in paths if path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)] == []


def test_one_bytes_difference_between_neighbours_is_seen(node):
    images = new_study(4, PatientID="P1")
    images[2].PatientID = "P2"
    assert node.send(*images) == [0] * 4
    assert [(row.sop_instance_uid, row.study_id) for row in node.rows(Image)] == [
        (image.SOPInstanceUID, study) for image, study in zip(images, (1, 1, 2, 1), strict=True)
    ]
