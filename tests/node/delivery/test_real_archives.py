"""TLS, STOW-RS, commitment, C-FIND and fetch, against Orthanc and DCMTK."""

from types import SimpleNamespace

import pytest

from db.tables import Delivery, Image, Job, Result
from node import retention
from node.delivery.peers import echo, fetch
from node.errors import NodeError
from tests.support.certificates import Authority
from tests.support.dicom import save
from tests.support.needs import program
from tests.support.node import ADMIN, new_study
from tests.support.servers import Orthanc, Server, free_port, on_loopback, wait_for

PATIENT = {"first_retry_seconds": 1000}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """An Orthanc that knows a node at `dicom`."""
    port = free_port()
    with Orthanc(tmp_path_factory.mktemp("orthanc"), DicomModalities={"node": ["SONONODE", "127.0.0.1", port]}) as pacs:
        yield SimpleNamespace(pacs=pacs, dicom={"port": port})


def held_by(pacs):
    return {each["MainDicomTags"]["SOPInstanceUID"] for each in pacs.get("/instances?expand")}


def made_by(node):
    return {row.sop_instance_uid for row in node.rows(Result)}


def test_stow_rs_with_originals(start_node, site):
    routes = [{"name": "direct", "forward": "web"}]
    node = start_node(destinations=[{"name": "web", "url": site.pacs.dicomweb_url + "/"}], routes=routes)
    images = new_study(2)
    node.process(*images)
    assert node.states() == ["delivered"]
    assert made_by(node) | {image.SOPInstanceUID for image in images} <= held_by(site.pacs)
    assert echo(node.node, node.settings.destinations[0], ADMIN) is None


def test_dicom_tls_to_dcmtk_checks_both_certificates(start_node, tmp_path):
    ours, theirs, port = Authority(tmp_path / "ours"), Authority(tmp_path / "theirs"), free_port()
    own = ours.issue("pacs")
    command = [program("storescp", "dcmtk"), "+tls", own["key_file"], own["cert_file"], "+cf", ours.ca_file, port]
    right = {"name": "right", "ae_title": "PACS", "host": "127.0.0.1", "port": port, "kinds": "sr", "tls": True}
    right |= {"ca_file": ours.ca_file, **ours.issue("node")}
    wrong = [right | {"name": "ca", "ca_file": theirs.ca_file}, right | {"name": "cert", **theirs.issue("node")}]
    node = start_node(destinations=[right, *wrong], delivery=PATIENT)
    with Server(command, tmp_path / "dcmtk", port, env=on_loopback(tmp_path)) as pacs:
        node.process(*new_study())
    assert node.states(Delivery) == ["delivered", "pending", "pending"]
    assert len(list(pacs.folder.glob("SR*"))) == 1
    assert "certificate not trusted" in node.events("delivery.send", destination="ca")[0].reason
    assert node.events("delivery.send", destination="cert")[0].outcome == "failure"


def test_results_are_delivered_only_once_orthanc_commits(start_node, site):
    senders = [{"ae_title": "US1", "host": "127.0.0.1"}]
    node = start_node(dicom=site.dicom, senders=senders, destinations=[site.pacs.destination(commitment=True)])
    node.process(*new_study())
    wait_for(lambda: node.states() == ["delivered"], "Orthanc's report")
    assert {event.instance_uid for event in node.events("delivery.commit", outcome="success")} == made_by(node)
    node.work()
    assert not node.rows(Job)


def test_what_orthanc_doesnt_commit_to_is_sent_again(start_node, site, monkeypatch):
    destination = site.pacs.destination(commitment=True, kinds="sr")
    node = start_node(dicom=site.dicom, destinations=[destination], delivery=PATIENT)
    with monkeypatch.context() as patch:
        patch.setattr("node.delivery.outbox._attempt", lambda *_: None)  # as if Orthanc had lost it
        node.process(*new_study())
    wait_for(lambda: node.events("delivery.commit", outcome="refused"), "Orthanc's report")
    assert node.states(Delivery) == ["pending"]
    node.hurry()
    node.work()
    wait_for(lambda: node.states() == ["delivered"], "Orthanc's second report")
    assert made_by(node) & held_by(site.pacs)


@pytest.mark.parametrize("by", ["AccessionNumber", "StudyInstanceUID"])
def test_fetch_pulls_a_past_study_behind_live_ones(start_node, site, tmp_path, by):
    node = start_node(dicom=site.dicom, destinations=[site.pacs.destination()])
    past = new_study(2, AccessionNumber=f"OLD-{by[0]}")
    for image in past:
        site.pacs.upload(save(image, tmp_path / "upload.dcm"))
    assert fetch(node.node, node.settings.destinations[0], ADMIN, past[0][by].value) == {past[0].StudyInstanceUID: 2}
    (live,) = new_study()
    node.process(live)
    assert node.events("image.analyse")[0].instance_uid == live.SOPInstanceUID
    assert [image.from_archive for image in node.rows(Image)] == [True, True, False]
    assert node.states() == ["delivered"] * 2
    assert node.events("study.fetch", patient_id="P4711")[0].actor == "admin"


def test_fetch_says_what_is_wrong(start_node, site, tmp_path):
    senders = [{"ae_title": "US1", "host": "127.0.0.1"}]
    node = start_node(dicom=site.dicom, destinations=[site.pacs.destination()], senders=senders)
    site.pacs.upload(save(new_study(AccessionNumber="THERE")[0], tmp_path / "upload.dcm"))
    for typed, message in (("ABSENT", "no study with that accession"), ("A*", "no wildcard"), ("THERE", "senders")):
        with pytest.raises(NodeError, match=message):
            fetch(node.node, node.settings.destinations[0], ADMIN, typed)
    assert len(node.events("study.fetch", outcome="failure")) == 2 and not node.rows()


def test_retention_deletes_only_what_c_find_confirms(start_node, site, tmp_path):
    node = start_node(destinations=[site.pacs.destination()], retention={"delivered_days": 0, "confirm_at": "pacs"})
    whole, partial = new_study(2), new_study(2)
    for image in (*whole, partial[0]):
        site.pacs.upload(save(image, tmp_path / "upload.dcm"))
    node.process(*whole, *partial)
    retention.expire(node.node)
    assert [bool(study.deleted_at) for study in node.rows()] == [True, False]
    assert [event.facts["confirmed"] for event in node.events("study.confirm")] == [2, 1]
    assert not node.stray_files()
