import errno
from dataclasses import replace

import numpy as np
import pytest

from db import studies
from db.tables import Image, Job, Report, Result
from db.users import User
from node import mending, reporting, reviews
from node.errors import NodeError
from node.images.wrap import wrap_frames
from node.results.report import Report as Content
from node.sources import source_images
from node.storage import NewFile
from tests.support.findings import child, children
from tests.support.node import ADMIN, new_study
from tests.support.servers import ScriptedPacs


def predecessor(sr):
    return (
        sr.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence[0].ReferencedSOPInstanceUID
    )


def groups(sr):
    return [group for each in children(sr, "Imaging Measurements") for group in each.ContentSequence]


def test_a_study_over_several_associations_gets_one_report_once_it_is_quiet(start_node, pacs):
    node = start_node(destinations=[pacs.destination()], study={"quiet_seconds": 3600})
    for image in new_study(3):
        node.process(image)
    assert node.states(Image) == ["analysed"] * 3 and not pacs.received
    node.hurry()
    node.work()
    (sr,) = pacs.of("SR")
    assert len(groups(sr)) == 3 and node.states() == ["delivered"] and not node.rows(Job)
    made = {event.instance_uid for event in node.events("result.create", model="scripted@1.0")}
    assert made == {dataset.SOPInstanceUID for dataset in pacs.received}


def test_a_late_image_gives_a_version_that_cites_its_predecessor(node, pacs):
    for image in new_study(3):
        node.process(image)
    first, second, third = pacs.of("SR")
    assert (predecessor(second), predecessor(third)) == (first.SOPInstanceUID, second.SOPInstanceUID)
    assert [report.version for report in node.rows(Report)] == [1, 2, 3]


def test_an_image_that_comes_while_the_report_is_built_is_in_it(node, pacs, monkeypatch):
    (first, late), build = new_study(2), reporting.build_objects

    def interrupted(*arguments, **options):
        monkeypatch.undo()
        assert node.send(late) == [0]
        return build(*arguments, **options)

    monkeypatch.setattr(reporting, "build_objects", interrupted)
    node.process(first)
    (sr,) = pacs.of("SR")
    assert len(groups(sr)) == 2 and not node.stray_files()


def test_a_rerun_is_sent_only_if_it_differs(node, pacs):
    node.process(*new_study(2))
    assert mending.reprocess(node.node, ADMIN, 1) == 2
    node.work()
    assert node.analyser.panes == 4 and len(pacs.of("SR")) == 1 and node.states() == ["delivered"]
    assert "same as version 1" in node.events("study.close")[0].reason

    node.analyser.algorithms = (replace(node.analyser.algorithms[0], version="2.0", weights_sha256="1" * 64),)
    mending.reprocess(node.node, ADMIN, 1)
    node.work()
    first, second = pacs.of("SR")
    assert predecessor(second) == first.SOPInstanceUID
    assert [event.reason for event in node.events("model.change")] == [
        "First start on this host.",
        "Changed: scripted.",
    ]


def test_a_study_with_neither_organ_sends_nothing_and_the_trail_says_why(node, pacs):
    node.process(wrap_frames(np.zeros((96, 128), np.uint8), 0.5, PatientID="P1"))
    (study,), (image,), (closed,) = node.rows(), node.rows(Image), node.events("study.close")
    assert study.state == "no_result" and not pacs.proposed and not node.rows(Result)
    assert "no liver" in image.reason == node.events("image.analyse")[0].reason
    assert image.reason in study.reason == closed.reason


def test_a_bad_image_fails_with_its_reason_and_the_study_goes_on(node, pacs):
    good, bad = new_study(2)
    bad.PixelData = bad.PixelData[:100]
    node.process(good, bad)
    assert node.states(Image) == ["analysed", "failed"] and len(pacs.of("SR")) == 1
    assert "pixel data" in node.rows(Image)[1].reason == node.events("image.analyse", outcome="failure")[0].reason


def test_each_destination_gets_its_kinds(start_node, pacs):
    with ScriptedPacs() as viewer:
        node = start_node(destinations=[pacs.destination(kinds="sr"), viewer.destination("old", kinds=["key_image"])])
        node.process(*new_study())
    assert [dataset.Modality for dataset in pacs.received] == ["SR"]
    assert {dataset.SOPClassUID.name for dataset in viewer.received} == {"Secondary Capture Image Storage"}


def test_with_no_destination_results_are_stored(start_node):
    node = start_node()
    node.process(*new_study())
    assert node.states() == ["stored"] and node.rows(Result)


def test_a_report_that_cant_be_built_fails_where_it_can_be_seen_and_can_be_mended(start_node, pacs, monkeypatch):
    node = start_node(destinations=[pacs.destination()], workers={"max_attempts": 1})
    with monkeypatch.context() as patch:
        patch.setattr(reporting, "build_objects", lambda *_, **__: int("Quillfeather"))
        node.process(*new_study())
    (event,) = node.events("result.create", outcome="failure")
    assert node.states() == ["failed"] and event.reason.endswith("Internal error (ValueError).")
    mending.reprocess(node.node, ADMIN, 1)
    node.work()
    assert node.states() == ["delivered"]


def test_results_that_dont_fit_on_the_disk_leave_nothing_and_are_made_later(node, monkeypatch):
    def full(file):
        raise OSError(errno.ENOSPC, "No space left on device")

    node.send(*new_study())
    monkeypatch.setattr("workers.runner._OUTAGE_SECONDS", 3600)
    monkeypatch.setattr(NewFile, "sync", full)
    monkeypatch.setattr("tests.support.node.tidy", lambda node: None)
    node.work()
    assert node.states() == ["receiving"] and not node.stray_files()
    monkeypatch.undo()
    node.hurry()
    node.work()
    assert node.states() == ["delivered"]


def review(node, accept):
    (study,) = node.rows()
    with node.node.database.read() as session:
        content = Content.of(source_images(node.node, studies.reported_images(session, study)), None)
    decisions = {entry.key: entry.code in accept for entry in content.entries}
    reviews.sign(node.node, study, content, decisions, User(name="rad", full_name="Reader^Rae"), "127.0.0.1")
    node.work()


def test_a_route_holds_results_until_review_and_sends_what_was_accepted(start_node, pacs):
    node = start_node(destinations=[pacs.destination()], routes=[{"name": "all", "review": True}])
    *images, late = new_study(3)
    node.process(*images)
    assert node.states() == ["review"] and not pacs.received and not node.rows(Result)
    review(node, accept={"L2"})
    (sr,) = pacs.of("SR")
    assert sr.VerificationFlag == "VERIFIED" and node.rows(Report)[0].verified_by == "Reader^Rae"
    assert ["L2" in child(group, "Comment").TextValue for group in groups(sr)] == [True]

    node.process(late)
    assert node.states() == ["review"] and len(pacs.of("SR")) == 1
    with pytest.raises(NodeError, match="may be out of date"):
        mending.resend(node.node, ADMIN, 1)
