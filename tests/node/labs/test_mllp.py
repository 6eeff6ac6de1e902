import socket
import threading
from contextlib import contextmanager

import pytest

from db.labs import Lab
from node.labs.mllp import LabListener
from ops import check
from tests.support.command import sononode
from tests.support.labs import obx, oru, send_hl7
from tests.support.node import Record, write_config
from tests.support.servers import free_port


@contextmanager
def listening(folder, database_url=None, **labs):
    node = Record(write_config(folder, database_url=database_url, labs={"port": free_port(), **labs}))
    stop = threading.Event()
    thread = threading.Thread(target=LabListener(node.node).run, args=(stop,))
    thread.start()
    try:
        yield node, node.settings.labs.port
    finally:
        stop.set()
        thread.join()
        node.node.database.close()


def test_each_message_is_answered_and_what_is_sound_is_kept(tmp_path, database_url):
    with listening(tmp_path, database_url) as (node, port):
        good, half, trial, other = send_hl7(
            port,
            oru(obx(), obx("2951-2^Sodium^LN", "140", "mmol/L")).replace("\r", "\r\n"),
            oru(obx("2039-6^CEA^LN", "3", "\u00b5g/L"), obx("1751-7^Albumin^LN", "30", "mg/L")),
            oru(mode="T"),
            oru().replace("ORU^R01", "ADT^A01"),
        )
        assert good == ["AA", "M1"]
        assert half[:2] == ["AE", "M1"] and half[2].startswith("ALB is in 'mg/L'")
        assert trial[0] == other[0] == "AR"
        assert [(lab.test, lab.value) for lab in node.rows(Lab)] == [("afp", 412), ("cea", 3), ("alb", None)]
        assert [(event.outcome, event.patient_id) for event in node.events("lab.receive")] == [
            *[("success", "P1")] * 2,
            ("failure", None),
            *[("refused", None)] * 2,
        ]


@pytest.mark.parametrize("sent", [b"hello\x1c\r", b"\x0bhello\x1c\r", b"\x0bMSH|\x1c\r", b"\x0b\x1c\r"])
def test_what_is_not_hl7_is_audited_and_the_next_caller_is_served(tmp_path, sent):
    with listening(tmp_path) as (node, port):
        with socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(sent)
            assert connection.recv(100) == b""
        assert send_hl7(port, oru()) == [["AA", "M1"]]
        assert [event.outcome for event in node.events("lab.receive")] == ["refused", "success"]


def test_an_unlisted_sender_is_refused(tmp_path):
    with listening(tmp_path, senders=["127.0.0.2/32"]) as (node, port):
        with socket.create_connection(("127.0.0.1", port)) as connection:
            assert connection.recv(100) == b""
        (event,) = node.events("lab.receive")
        assert (event.outcome, event.address) == ("refused", "127.0.0.1")


def test_nothing_listens_until_a_port_is_set_and_a_csv_needs_none(tmp_path):
    node = Record(write_config(tmp_path))
    assert "labs.port" in sononode("labs", "listen", "--config", node.config, fails=True)
    (file := tmp_path / "labs.csv").write_text("patient_id,test,value,unit,taken\n007,HBsAg,negative,,2026-03-01\n")
    sononode("labs", "import", file, "--config", node.config)
    assert [(lab.patient_id, lab.test, lab.value) for lab in node.rows(Lab)] == [("007", "hbsag", 0)]
    assert node.events("lab.receive")[0].facts["source"] == "labs.csv"


def test_check_names_the_key_when_the_port_is_taken(tmp_path, monkeypatch):
    monkeypatch.setattr(check, "_models", lambda _: "Not the point here.")

    def outcome(node):
        return next(each for each in check.run_checks(node.settings) if each.name == "labs")

    with listening(tmp_path) as (node, _):
        assert "labs.host or labs.port" in outcome(node).message
    assert outcome(node).passed
