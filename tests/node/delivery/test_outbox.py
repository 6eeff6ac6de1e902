import socket
import threading
from datetime import timedelta

import pytest
from pydicom import uid
from pynetdicom import build_context
from pynetdicom.dimse_primitives import C_ECHO
from pynetdicom.sop_class import Verification

from db.base import now
from db.tables import Delivery, Job, Result
from node import mending
from node.delivery.dimse import associate
from node.delivery.peers import echo
from node.errors import NodeError
from node.results.objects import SOP_CLASSES
from tests.support.node import ADMIN, new_study
from tests.support.servers import ScriptedPacs, free_port

PATIENT = {"first_retry_seconds": 1000, "longest_retry_seconds": 3000}
"""No retry falls due by itself."""


def kinds(node, state):
    return {row.kind for row in node.rows(Delivery, state=state)}


def test_a_pacs_that_takes_sr_in_implicit_vr_and_refuses_seg(start_node):
    with ScriptedPacs([SOP_CLASSES["sr"]], [uid.ImplicitVRLittleEndian]) as pacs:
        node = start_node(destinations=[pacs.destination(kinds=["sr", "seg"])])
        node.process(*new_study(PatientName="Иванов^Иван"))
    (sr,) = pacs.received
    assert (sr.file_meta.TransferSyntaxUID, sr.PatientName) == (uid.ImplicitVRLittleEndian, "Иванов^Иван")
    assert {context.abstract_syntax for context in pacs.proposed} == {SOP_CLASSES["sr"], SOP_CLASSES["seg"]}
    assert (kinds(node, "delivered"), kinds(node, "parked"), node.states()) == ({"sr"}, {"seg"}, ["parked"])
    assert {event.facts["kind"] for event in node.events("delivery.send", outcome="refused")} == {"seg"}
    assert "Segmentation Storage" in node.rows()[0].reason and not node.rows(Job)

    node.reconfigure(destinations=[pacs.destination(kinds="sr")])
    assert mending.retry(node.node, ADMIN) == 0
    assert node.states() == ["delivered"]


def test_a_pacs_that_accepts_none_of_it(start_node):
    with ScriptedPacs([uid.CTImageStorage]) as pacs:
        node = start_node(destinations=[pacs.destination()])
        node.process(*new_study())
    assert set(node.states(Delivery)) == {"parked"}


@pytest.mark.parametrize("silent_at", ["association", "store"])
def test_no_answer_is_not_success(start_node, pacs, silent_at):
    over = threading.Event()
    pacs.answer = lambda event: over.wait(120) and 0xA700
    with socket.create_server(("127.0.0.1", 0)) as mute:
        port = mute.getsockname()[1] if silent_at == "association" else pacs.port
        node = start_node(destinations=[pacs.destination(port=port, timeout_seconds=1)], delivery=PATIENT)
        node.process(*new_study())
    over.set()
    assert set(node.states(Delivery)) == {"pending"} and node.states() == ["delivering"]
    (event,) = node.events("delivery.send")
    assert event.outcome == "failure" and "didn't answer" in event.reason in node.rows()[0].reason


def test_an_outage_backs_off_and_then_the_same_objects_go(start_node, pacs):
    node = start_node(destinations=[pacs.destination()], delivery=PATIENT)
    pacs.stop()
    node.process(*new_study(), *new_study())
    pauses = []
    for _ in range(3):
        pauses.append(round((min(job.run_at for job in node.rows(Job)) - now()).total_seconds(), -3))
        node.hurry()
        node.work()
    assert pauses == [1000, 2000, 3000]
    assert len(node.events("delivery.send")) == 4, "a destination that is down is tried once, not once for each study"
    assert "connection refused" in node.rows()[0].reason
    pacs.start()
    mending.retry(node.node, ADMIN, destination="pacs")
    node.work()
    assert sorted(d.SOPInstanceUID for d in pacs.received) == sorted(row.sop_instance_uid for row in node.rows(Result))
    assert node.states() == ["delivered"] * 2 and len(node.events("delivery.retry", actor="admin")) == 2


@pytest.mark.parametrize(
    ("status", "state"),
    [(0xB000, "delivered"), (0x0111, "delivered"), (0xA700, "pending"), (0xA900, "parked"), (0xC123, "parked")],
)
def test_what_each_status_means(start_node, pacs, status, state):
    node, pacs.answer = start_node(destinations=[pacs.destination(kinds="sr")], delivery=PATIENT), lambda event: status
    node.process(*new_study())
    assert node.states(Delivery) == [state]


def test_an_object_that_the_pacs_chokes_on_holds_up_no_other(start_node, pacs):
    pacs.answer = lambda event: 0xA700 if event.dataset.Modality == "SR" else 0
    node = start_node(destinations=[pacs.destination()], delivery=PATIENT)
    node.process(*new_study())
    node.hurry()
    node.work()
    assert (kinds(node, "pending"), kinds(node, "delivered")) == ({"sr"}, {"seg", "key_image"})


def test_after_days_it_is_parked_and_retry_mends_it(start_node, pacs):
    node, pacs.answer = start_node(destinations=[pacs.destination(kinds="sr")], delivery=PATIENT), lambda event: 0xA700
    node.process(*new_study())
    with node.node.write() as session:
        session.get(Delivery, 1).queued_at -= timedelta(days=7)
    node.hurry()
    node.work()
    assert node.states() == ["parked"] and "after 7 days" in node.events("delivery.park")[0].reason
    pacs.answer = lambda event: 0
    assert mending.retry(node.node, ADMIN, 1) == 1
    node.work()
    assert node.states() == ["delivered"]


def test_a_pacs_that_doesnt_know_the_node_parks_the_study(node, pacs):
    pacs.ae.require_calling_aet = ["OTHER"]
    node.process(*new_study())
    assert node.states() == ["parked"] and "calling ae title not recognised" in node.rows()[0].reason
    assert "rejected the association" in echo(node.node, node.settings.destinations[0], ADMIN)


def test_a_destination_that_has_left_the_configuration_is_cancelled_by_retry(start_node, pacs):
    node = start_node(destinations=[pacs.destination(), pacs.destination("gone", port=free_port())], delivery=PATIENT)
    node.process(*new_study())
    node.reconfigure(destinations=[pacs.destination()])
    mending.retry(node.node, ADMIN, destination="gone")
    assert node.states() == ["delivered"] and not node.rows(Job)


def test_pynetdicoms_reactor_cant_take_an_answer_from_its_request(node):
    with associate(node.settings, node.settings.destinations[0], [build_context(Verification)]) as association:
        answer = C_ECHO()
        answer.MessageIDBeingRespondedTo = 1
        association.dimse.msg_queue.put((1, answer))
        assert association.dimse.get_msg(block=False) == (None, None)
        assert association.dimse.get_msg(block=True) == (1, answer)


def test_resend_sends_the_same_bytes(node, pacs):
    node.process(*new_study())
    first = list(pacs.received)
    assert mending.resend(node.node, ADMIN, 1) == len(first)
    node.work()
    assert pacs.received == first * 2 and node.events("study.resend")[0].actor == "admin"
    with pytest.raises(NodeError, match="did you mean 'pacs'"):
        mending.resend(node.node, ADMIN, 1, "pcas")


def test_a_new_version_replaces_one_that_never_went(start_node, pacs):
    node = start_node(destinations=[pacs.destination(kinds="sr")])
    for image in new_study(2):
        node.send(image)
        node.work("analyse", "report")
    node.work()
    assert node.states(Delivery) == ["cancelled", "delivered"]


@pytest.mark.parametrize("left", [None, b"", bytes(128) + b"DICM"])
def test_a_file_that_is_gone_or_ruined_is_parked_and_holds_up_no_other(node, left):
    node.send(*new_study())
    node.work("analyse", "report")
    (path := node.node.folder / node.rows(Result, kind="sr")[0].path).unlink()
    if left is not None:
        path.write_bytes(left)
    node.work()
    assert (kinds(node, "parked"), kinds(node, "delivered")) == ({"sr"}, {"seg", "key_image"})
    assert "gone from the data folder, or damaged" in node.rows()[0].reason


def test_an_archive_that_is_slow_to_commit_gets_longer_each_time(start_node, pacs, monkeypatch):
    monkeypatch.setattr("node.delivery.commitment.request", lambda *_: None)
    node, waits = start_node(destinations=[pacs.destination(kinds="sr", commitment=True)]), []
    node.send(*new_study())
    node.work("analyse", "report")
    for hours in (0, 3, 48):
        with node.node.write() as session:
            session.get(Delivery, 1).queued_at = now() - timedelta(hours=hours)
        node.hurry()
        node.work()
        waits.append((node.rows(Job)[0].run_at - now()) / timedelta(hours=1))
    assert waits == pytest.approx([1 / 6, 3, 24], abs=0.05) and len(pacs.received) == 1
