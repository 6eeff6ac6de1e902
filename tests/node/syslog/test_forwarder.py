import socket
import ssl
import threading
from contextlib import ExitStack
from xml.etree.ElementTree import fromstring

import pytest

from db.audit import forwarding
from db.audit.actions import Action, Outcome
from db.audit.settings import AuditSettings, SyslogSettings
from db.audit.verify import verify
from node import upkeep
from node.config import Settings
from node.context import Node
from node.errors import NodeError
from node.syslog.forwarder import forward
from node.syslog.sender import probe
from tests.support.certificates import Authority
from tests.support.needs import program
from tests.support.servers import Server, free_port, wait_for
from tests.support.trails import fill, note, tamper

CONFIGURATION = """
global(DefaultNetstreamDriverCAFile="{ca_file}" DefaultNetstreamDriverCertFile="{cert_file}"
       DefaultNetstreamDriverKeyFile="{key_file}")
module(load="imtcp" StreamDriver.Name="gtls" StreamDriver.Mode="1" StreamDriver.AuthMode="x509/certvalid")
template(name="fields" type="string" string="%protocol-version% %pri% %app-name% %msgid% %msg%\\n")
ruleset(name="audit") {{ action(type="omfile" file="{file}" template="fields") }}
input(type="imtcp" address="127.0.0.1" port="{port}" ruleset="audit")
"""
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


class Rsyslog(Server):
    def __init__(self, folder):
        command = [program("rsyslogd", "rsyslog-gnutls"), "-n", "-iNONE", "-f", folder / "rsyslog.conf"]
        super().__init__(command, folder, free_port())
        authority, self.file = Authority(folder / "authority"), folder / "audit.log"
        values = {"ca_file": authority.ca_file, "port": self.port}
        (folder / "rsyslog.conf").write_text(CONFIGURATION.format(file=self.file, **values, **authority.issue("log")))
        self.file.touch()
        self.settings = SyslogSettings(host="127.0.0.1", **values, **authority.issue("node"))

    def lines(self):
        return self.file.read_bytes().split(b"\n")[:-1]

    def numbers(self):
        """Of the events that arrived, each of which must have been parsed as RFC 5424 and be whole XML."""
        numbers = []
        for line in self.lines():
            version, priority, application, kind, message = line.split(b" ", 4)
            assert (version, application, kind) == (b"1", b"sononode", b"DICOM+RFC3881") and priority in (b"84", b"85")
            numbers.append(int(fromstring(message)[-1].get("ParticipantObjectID").rpartition(":")[2]))
        return numbers


@pytest.fixture
def rsyslog(tmp_path):
    with Rsyslog(tmp_path / "rsyslog") as server:
        yield server


def progress(database, settings):
    with database.engine.connect() as connection:
        return forwarding.progress(connection, settings.address)


def test_rsyslog_gets_every_event_once_across_an_outage(database, rsyslog, monkeypatch):
    monkeypatch.setattr(upkeep, "PAUSE_SECONDS", 0.1)
    node = Node(Settings(audit=AuditSettings(syslog=rsyslog.settings)), database)
    long = {"reason": "山" * 2000, "details": {"text": "x" * 2900}}
    awkward = dict.fromkeys(("actor", "ae_title", "address", "patient_id", "study_uid", "destination"), '<"山\n' * 99)
    with ExitStack() as processes:
        for _ in range(2):
            processes.enter_context(upkeep.audit_upkeep(node))
        for action in Action:
            note(database, action, Outcome.REFUSED, **long, **awkward)
        wait_for(lambda: not progress(database, rsyslog.settings).waiting)
        rsyslog.stop()
        fill(database, 1100)
        assert "doesn't take messages" in wait_for(lambda: progress(database, rsyslog.settings).trouble)
        rsyslog.start()
        wait_for(lambda: not progress(database, rsyslog.settings).waiting)
        note(database, Action.NODE_STOP)
    total = len(Action) + 1101
    wait_for(lambda: len(rsyslog.lines()) >= total)
    assert sorted(rsyslog.numbers()) == list(range(1, total + 1))
    assert progress(database, rsyslog.settings).trouble is None
    assert verify(database.engine, database.trail).anchoring.newest.id == total


@on_sqlite
def test_nothing_counts_as_sent_when_either_certificate_is_refused(database, rsyslog, tmp_path):
    fill(database, 1)
    stranger = Authority(tmp_path / "stranger")
    for change, message in [
        ({"ca_file": stranger.ca_file}, "isn't trusted"),
        (stranger.issue("node"), "accepts this node's certificate"),
        ({"cert_file": None}, "accepts this node's certificate"),
        ({"ca_file": tmp_path / "absent.pem"}, "must be readable"),
    ]:
        settings = rsyslog.settings.model_copy(update=change)
        with pytest.raises(NodeError, match=message):
            forward(database, settings, "SONONODE")
        with pytest.raises(NodeError, match=message):
            probe(settings)
        assert progress(database, settings).waiting == 1
    probe(rsyslog.settings)
    assert rsyslog.lines() == []


@on_sqlite
def test_events_written_after_a_cut_are_forwarded_too(database, rsyslog):
    fill(database, 5)
    forward(database, rsyslog.settings, "SONONODE")
    tamper(database, "DELETE FROM audit_events WHERE id > 2")
    fill(database, 1)
    forward(database, rsyslog.settings, "SONONODE")
    wait_for(lambda: len(rsyslog.lines()) == 6)
    assert sorted(rsyslog.numbers()) == [1, 2, 3, 3, 4, 5]


@on_sqlite
@pytest.mark.parametrize("reads", [0, 10])
def test_a_repository_that_hangs_up_early_has_taken_nothing(database, tmp_path, reads):
    authority = Authority(tmp_path / "authority")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*authority.issue("log").values())
    fill(database, 2)
    with socket.create_server(("127.0.0.1", 0)) as server:

        def hang_up():
            with context.wrap_socket(server.accept()[0], server_side=True) as connection:
                connection.recv(reads)

        threading.Thread(target=hang_up, daemon=True).start()
        settings = SyslogSettings(host="127.0.0.1", port=server.getsockname()[1], ca_file=authority.ca_file)
        with pytest.raises(NodeError):
            forward(database, settings, "SONONODE")
    assert progress(database, settings).waiting == 2


def test_the_turn_of_a_process_that_died_passes_on(database):
    with database.write() as session:
        assert forwarding.hold(session.connection(), "log:6514", "dead", -1) == 0
        assert forwarding.hold(session.connection(), "log:6514", "next", 600) == 0
        assert forwarding.hold(session.connection(), "log:6514", "third", 600) is None
