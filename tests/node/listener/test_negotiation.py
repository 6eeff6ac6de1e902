import socket
import ssl
import subprocess
from ipaddress import ip_address
from types import SimpleNamespace

import pytest

from db.tables import Image
from node.config import Settings
from node.errors import NodeError
from node.listener.negotiation import identify, plain_address
from node.listener.server import Listener
from node.listener.statuses import Status
from tests.support.certificates import Authority
from tests.support.dicom import save
from tests.support.needs import program
from tests.support.node import new_study, storescu
from tests.support.raw_sender import RawSender
from tests.support.servers import free_port, wait_for


def refusals(node, count=1):
    return wait_for(lambda: (found := node.events("association.open", outcome="refused"))[count - 1 :] and found)


def test_dcmtk_gets_an_echo(node):
    assert (
        subprocess.run([program("echoscu", "dcmtk"), "-aec", "SONONODE", "127.0.0.1", str(node.port)]).returncode == 0
    )
    assert [(event.action, event.ae_title) for event in node.events()] == [
        ("association.open", "ECHOSCU"),
        ("association.close", "ECHOSCU"),
    ]


def test_an_unlisted_sender_or_a_wrong_called_title_is_refused_and_audited(start_node):
    node = start_node(senders=[{"ae_title": "US1", "host": "127.0.0.1"}, {"ae_title": "US2", "host": "127.0.0.2"}])
    (image,) = new_study()
    assert node.send(image, calling="STRANGER") is node.send(image, calling="US2") is None
    assert node.send(image, called="OTHER") is None
    assert [(event.ae_title, event.address) for event in refusals(node, 3)] == [
        ("STRANGER", "127.0.0.1"),
        ("US2", "127.0.0.1"),
        ("US1", "127.0.0.1"),
    ]
    assert not node.files()
    assert node.send(image) == [0]


@pytest.mark.parametrize(
    ("senders", "peer", "allowed"),
    [
        ([], "127.0.0.1", True),
        ([], "::1", True),
        ([], "192.0.2.1", True),
        ([], "192.0.2.9", False),
        ([("us*", "192.0.2.0/24")], "::ffff:192.0.2.9", True),
        ([("US1", "192.0.2.0/24")], "198.51.100.1", False),
        ([("US1", "192.0.2.0/24")], "::1", False),
        ([("US1", "192.0.2.9")], "127.0.0.1", False),
        ([("US1", "localhost")], "127.0.0.1", True),
    ],
)
def test_who_may_send(senders, peer, allowed):
    settings = Settings(senders=[{"ae_title": title, "host": host} for title, host in senders])
    request = SimpleNamespace(calling_ae_title="US1", called_ae_title="SONONODE")
    assert identify(settings, request, plain_address(peer), ip_address("192.0.2.1")).may_send == allowed


def test_a_destination_may_report_commitment_but_not_send(start_node, pacs):
    node = start_node(
        senders=[{"ae_title": "US1", "host": "127.0.0.1"}], destinations=[pacs.destination(commitment=True)]
    )
    assert node.send(*new_study(), calling="PACS") == [Status.NOT_AUTHORISED]
    assert not node.rows(Image)


def test_callers_past_the_limit_are_told_to_come_back(start_node):
    node, (image,) = start_node(dicom={"max_associations": 1}), new_study()
    with RawSender(node.port, image) as first, RawSender(node.port, image) as second:
        assert (first.answer, second.answer) == (2, 3)
    assert "max_associations" in refusals(node)[0].reason
    assert wait_for(lambda: node.send(image)) == [0]


def test_what_is_not_dicom_is_audited_and_a_bare_probe_is_not(node):
    for words in (b"", b"GET / HTTP/1.1\r\n\r\n", b"\1\0\0\0\0\4junk"):
        with socket.create_connection(("127.0.0.1", node.port)) as connection:
            connection.sendall(words)
            assert not words or connection.recv(1) == b"\7"
    assert sorted(event.reason.split()[1] for event in refusals(node, 2)) == ["association", "caller"]
    assert node.send(*new_study()) == [0]


def test_tls_takes_dcmtk_with_the_right_certificate_alone(start_node, tmp_path):
    ours, theirs, port = Authority(tmp_path / "ours"), Authority(tmp_path / "theirs"), free_port()
    node = start_node(dicom={"tls": {"port": port, "ca_file": ours.ca_file, "only": True, **ours.issue("node")}})
    path = save(new_study(shape=(600, 800))[0], tmp_path / "1.dcm")

    def send(*identity):
        return storescu(port, *identity, "+cf", ours.ca_file, path).returncode

    right, wrong = ours.issue("us1"), theirs.issue("us1")
    assert send("+tls", wrong["key_file"], wrong["cert_file"]) != 0
    assert send("+tla") != 0
    assert storescu(port, path).returncode != 0
    assert all("TLS handshake failed" in event.reason for event in refusals(node, 3))
    assert not node.rows(Image)
    assert send("+tls", right["key_file"], right["cert_file"]) == 0
    assert len(node.rows(Image)) == 1
    assert node.events("association.open", outcome="success")[0].facts["tls"]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", node.port))


def test_tls_below_1_2_is_not_offered(tmp_path):
    from node.config.settings import ListenerTls
    from node.tls import server_context

    authority = Authority(tmp_path / "ca")
    context = server_context(ListenerTls(ca_file=authority.ca_file, **authority.issue("node")))
    assert (context.minimum_version, context.verify_mode) == (ssl.TLSVersion.TLSv1_2, ssl.CERT_REQUIRED)
    with pytest.raises(NodeError, match="cert_file and key_file of dicom"):
        server_context(ListenerTls(ca_file=authority.ca_file, cert_file=authority.ca_file, key_file=tmp_path / "no"))


def test_a_port_in_use_names_its_key(node):
    with pytest.raises(NodeError, match=rf"127.0.0.1:{node.port} \(address already in use\).*dicom.port"):
        Listener(node.node)
