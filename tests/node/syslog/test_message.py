from base64 import b64decode
from xml.etree.ElementTree import fromstring

import pytest

from db.audit.actions import Action
from db.audit.chain import Event
from node.syslog.message import audit_message, syslog_frame

EVENT = Event(7, 1_500_000, "study.view", "success", *[None] * 11, "node1", "key", "ab12")
SECTIONS = ["EventIdentification", "ActiveParticipant", "AuditSourceIdentification", "ParticipantObjectIdentification"]


def message(**fields):
    return fromstring(audit_message(EVENT._replace(**fields), "SONONODE"))


def test_a_frame_counts_its_bytes_and_has_rfc_5424s_header():
    length, rest = syslog_frame(EVENT._replace(patient_id="山田", host="a b"), "SONONODE").split(b" ", 1)
    assert int(length) == len(rest)
    assert rest.decode().startswith("<85>1 1970-01-01T00:00:01.500000Z a_b sononode - DICOM+RFC3881 - \ufeff<?xml ")


@pytest.mark.parametrize("peer", [{}, {"actor": "ann", "ae_title": "US1", "address": "10.0.0.7"}])
def test_every_action_has_the_schemas_sections_in_order_and_one_requestor(peer):
    for action in Action:
        root = message(action=action, **peer)
        assert list(dict.fromkeys(child.tag for child in root)) == SECTIONS
        assert len(root.findall("ActiveParticipant[@UserIsRequestor='true']")) == 1, action
        assert root[0][-1].get("csd-code") == action


@pytest.mark.parametrize(("action", "peer_role"), [("object.receive", "110153"), ("delivery.send", "110152")])
def test_a_transfer_names_both_ends_the_study_and_the_patient(action, peer_role):
    root = message(action=action, ae_title="PACS", address="10.0.0.7:104", patient_id="<a&b>", study_uid="1.2")
    peer, own = root.findall("ActiveParticipant")
    assert root.find("*/EventID").get("csd-code") == "110104"
    assert (peer.get("AlternativeUserID"), peer[0].get("csd-code")) == ("AETITLES=PACS", peer_role)
    assert (peer.get("NetworkAccessPointID"), peer.get("NetworkAccessPointTypeCode")) == ("10.0.0.7", "2")
    assert own.get("AlternativeUserID") == "AETITLES=SONONODE"
    objects = root.findall("ParticipantObjectIdentification")
    assert [each.get("ParticipantObjectID") for each in objects] == ["1.2", "<a&b>", "sononode:audit:7"]
    assert b64decode(root.find("*/ParticipantObjectDetail[@type='mac']").get("value")) == b"ab12"


def test_a_refused_caller_is_a_security_alert():
    what = message(action="association.open", outcome="refused", address="10.0.0.9", reason="Unknown.")[0]
    assert [code.get("csd-code") for code in what[:2]] == ["110113", "110126"]
    assert (what.get("EventOutcomeIndicator"), what[-1].text) == ("4", "Unknown.")
