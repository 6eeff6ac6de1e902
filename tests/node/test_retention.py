from copy import deepcopy

import pytest
from pynetdicom.sop_class import StudyRootQueryRetrieveInformationModelFind

from db.tables import Image
from node import mending, retention
from node.errors import NodeError
from tests.support.node import ADMIN, new_study
from tests.support.servers import ScriptedPacs, free_port

NOW = dict.fromkeys(("delivered_days", "no_result_days", "superseded_days", "failed_days"), 0)
SENDERS = [{"ae_title": "PACS", "host": "127.0.0.1", "archive": True}, {"ae_title": "US1", "host": "127.0.0.1"}]


@pytest.fixture
def start(start_node, pacs):
    return lambda **more: start_node(
        **{"senders": SENDERS, "destinations": [pacs.destination()], "retention": NOW} | more
    )


def deleted(node):
    retention.expire(node.node)
    assert not node.stray_files()
    return [study.deleted_at is not None for study in node.rows()]


def test_every_final_state_has_its_own_clock(start, database_url):
    node = start(retention={}, database_url=database_url)
    (wrong,), (blank,), (damaged,) = new_study(), new_study(), new_study()
    blank.PixelData, damaged.PixelData, right = bytes(96 * 128), b"xx", deepcopy(wrong)
    right.PatientID = "P9"
    node.process(wrong, blank, damaged, calling="PACS")
    node.process(right, calling="PACS")
    states = node.states()
    assert states == ["superseded", "no_result", "failed", "delivered"] and not any(deleted(node))
    for count, state in enumerate(states, 1):
        node.reconfigure(retention={f"{state}_days": 0})
        assert deleted(node) == [place < count for place in range(4)]
    assert not node.files()
    assert [event.patient_id for event in node.events("study.delete")] == ["P4711"] * 3 + ["P9"]


def test_the_only_copy_of_an_image_is_kept(start):
    node, images = start(), new_study(2)
    node.process(images[0], calling="PACS")
    node.process(images[1], calling="US1")
    assert deleted(node) == deleted(node) == [False]
    (event,) = node.events("study.delete")
    assert (event.outcome, event.reason) == ("refused", "Kept: no archive is known to have 1 of its images.")


def test_an_image_that_the_archive_routes_back_is_no_longer_the_only_copy(start):
    node, (image,) = start(), new_study()
    node.process(image, calling="US1")
    node.process(image, calling="PACS")
    assert deleted(node) == [True]


def test_forwarded_images_go_but_not_one_that_clashes(start):
    node = start(routes=[{"name": "direct", "forward": "pacs"}])
    first, clash = new_study(2)
    clash.SOPInstanceUID = first.SOPInstanceUID
    node.process(*new_study(), first, clash)
    assert deleted(node) == [True, False]


def test_an_archive_that_is_away_confirms_nothing(start, pacs):
    away = pacs.destination("away", port=free_port(), kinds=[])
    node = start(destinations=[pacs.destination(), away], retention=NOW | {"confirm_at": "away"})
    node.process(*new_study())
    assert deleted(node) == [False] and node.events("study.confirm")[0].outcome == "failure"


@pytest.mark.parametrize("state", ["delivering", "parked", "stored", "review", "uncommitted"])
def test_results_that_no_destination_has_are_kept(start, pacs, state):
    pacs.answer = lambda event: {"delivering": 0xA700, "parked": 0xC000}.get(state, 0)
    destination = pacs.destination(kinds=[] if state == "stored" else "sr", commitment=state == "uncommitted")
    routes = [{"name": "all", "review": state == "review"}]
    node = start(destinations=[destination], routes=routes, delivery={"first_retry_seconds": 300})
    node.process(*new_study(), calling="PACS")
    assert node.states() == [state.replace("uncommitted", "delivering")] and deleted(node) == [False]


def test_after_deletion_a_late_image_is_held_and_the_whole_study_mends_it(start, pacs):
    node, (first, late) = start(), new_study(2)
    node.process(first, calling="PACS")
    assert deleted(node) == [True]
    for mend in (mending.resend, mending.reprocess):
        with pytest.raises(NodeError, match="sononode fetch"):
            mend(node.node, ADMIN, 1)
    node.process(late, calling="PACS")
    assert node.states() == ["held"] and len(pacs.of("SR")) == 1
    node.process(first, late, calling="PACS")
    assert node.states(Image) == ["superseded", "analysed", "analysed"] and len(pacs.of("SR")) == 2
    assert deleted(node) == [True]


def test_a_deleted_study_that_comes_again_is_not_reported_twice(start, pacs):
    node, images = start(), new_study(2)
    node.process(*images, calling="PACS")
    assert deleted(node) == [True]
    node.process(*images, calling="PACS")
    assert node.states() == ["delivered"] and len(pacs.of("SR")) == 1


def test_an_image_is_kept_when_the_archive_may_have_another_under_its_uid(start, monkeypatch):
    node = start(retention=NOW | {"confirm_at": "pacs"})
    (ours,), (theirs,) = new_study(), new_study(2)[1:]
    theirs.SOPInstanceUID = ours.SOPInstanceUID
    monkeypatch.setattr(retention, "instances_at", lambda *_: {ours.SOPInstanceUID})
    node.process(ours, calling="US1")
    node.process(theirs, calling="PACS")
    assert node.states(Image) == ["analysed", "conflict"] and deleted(node) == [False, True]


def test_a_mended_image_is_kept_when_the_archive_got_the_damaged_one_first(start, database_url):
    node, (image,) = start(routes=[{"name": "direct", "forward": "pacs"}], database_url=database_url), new_study()
    damaged = deepcopy(image)
    damaged.PixelData = b"xx"
    node.process(damaged)
    node.process(image)
    assert node.states() == ["delivered"] and deleted(node) == [False]


def test_the_latest_results_are_kept_though_earlier_ones_were_delivered(start, pacs):
    node, (first, late) = start(), new_study(2)
    node.process(first, calling="PACS")
    node.reconfigure(destinations=[])
    node.process(late, calling="PACS")
    assert node.states() == ["stored"] and deleted(node) == [False]


def test_a_question_that_cant_be_encoded_holds_up_no_other_study(start, pacs):
    with ScriptedPacs([StudyRootQueryRetrieveInformationModelFind]) as index:
        destinations = [pacs.destination(), index.destination("index", kinds=[])]
        node = start(destinations=destinations, retention=NOW | {"confirm_at": "index"})
        node.process(*new_study(), calling="US1")
        node.process(*new_study(), calling="PACS")
        with node.node.write() as session:
            session.get(Image, 1).series_uid = "1.2.\N{REPLACEMENT CHARACTER}"
        assert deleted(node) == [False, True] and "can't be encoded" in node.events("study.confirm")[0].reason
