"""Real servers for tests, each on a free loopback port with its files in a folder of the test's.

Each is a context manager. `stop()` and `start()` keep the port and the data, for tests of outages.
"""

import json
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
import uuid
from io import BytesIO
from pathlib import Path

from ops.bench.programs import LOOPBACK, is_listening, preloading
from tests.support.needs import missing, program

_handed_out = set()


def free_port():
    while True:
        with socket.create_server(("127.0.0.1", 0)) as server:
            port = server.getsockname()[1]
        if port not in _handed_out:
            _handed_out.add(port)
            return port


def wait_for(condition, what="the condition", seconds=180):
    """The first true value of `condition()`."""
    deadline, pause = time.monotonic() + seconds, 0.02
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.3)
    return value


def on_loopback(folder):
    """An environment in which Orthanc and DCMTK listen on loopback alone."""
    program("cc", "gcc")
    return preloading(LOOPBACK, Path(folder))


class Server:
    """A child process that is ready once `port` answers."""

    stop_signal = signal.SIGTERM

    def __init__(self, command, folder, port=None, **options):
        self.command, self.port, self.options = [str(word) for word in command], port, options
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.log = self.folder / "server.log"
        self.process = None

    def is_ready(self):
        return self.port is None or is_listening(self.port)

    def is_running(self):
        return self.process is not None and self.process.poll() is None

    def start(self, wait=True):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=self.folder, **self.options
            )
        if wait:
            wait_for(lambda: not self.is_running() or self.is_ready(), self.command[0])
            assert self.is_running(), self.log.read_text(errors="replace")
        return self

    def stop(self, how=None):
        """Returns the exit status."""
        if self.process is None:
            return None
        self.process.send_signal(how or self.stop_signal)
        try:
            return self.process.wait(90)
        finally:
            self.process.kill()

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_):
        self.stop()


class Redis(Server):
    def __init__(self, folder):
        port = free_port()
        command = [program("redis-server", "redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
        super().__init__(command, folder, port)
        self.url = f"redis://127.0.0.1:{port}/0"

    def flush(self):
        import redis

        with redis.Redis.from_url(self.url) as client:
            client.flushall()


class Postgres(Server):
    """It won't run as root, and `nobody` can't enter pytest's folders, so it makes a folder of its own."""

    stop_signal = signal.SIGINT

    def __init__(self):
        initdb, postgres = program("initdb", "postgresql"), program("postgres", "postgresql")
        folder, port = Path(tempfile.mkdtemp(prefix="sononode-postgres-")), free_port()
        user = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            user = {"user": nobody.pw_uid, "group": nobody.pw_gid}
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        create = [initdb, "-D", "data", "-U", "sononode", "--auth=trust", "--no-sync", "-E", "UTF8", "--locale=C"]
        subprocess.run(create, cwd=folder, check=True, capture_output=True, **user)
        super().__init__([postgres, "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", ""], folder, port, **user)

    def _connect(self):
        import psycopg

        return psycopg.connect(host="127.0.0.1", port=self.port, user="sononode", dbname="postgres", autocommit=True)

    def is_ready(self):
        import psycopg

        try:
            self._connect().close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self):
        """The URL of an empty database."""
        name = f"test_{uuid.uuid4().hex}"
        with self._connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgresql+psycopg://sononode@127.0.0.1:{self.port}/{name}"

    def __exit__(self, *_):
        self.stop(signal.SIGQUIT)  # with no checkpoint, which would sync every database that is about to go
        shutil.rmtree(self.folder)


class Orthanc(Server):
    """`port` is for DICOM, `url` for its own API and `dicomweb_url` for DICOMweb. `settings` are Orthanc's."""

    ae_title = "PACS"

    def __init__(self, folder, **settings):
        plugin = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")
        super().__init__([program("Orthanc", "orthanc"), "orthanc.json"], folder, free_port(), env=on_loopback(folder))
        if not plugin.exists():
            missing("Orthanc's DICOMweb plugin is absent: install Debian's orthanc-dicomweb")
        self.http_port = free_port()
        self.url = f"http://127.0.0.1:{self.http_port}"
        self.dicomweb_url = f"{self.url}/dicom-web"
        defaults = {
            "DicomAet": self.ae_title,
            "DicomPort": self.port,
            "HttpPort": self.http_port,
            "RemoteAccessAllowed": False,
            "AuthenticationEnabled": False,
            "SyncStorageArea": False,
            "HttpThreadsCount": 8,
            "Plugins": [str(plugin)],
            "DicomWeb": {"Enable": True, "Root": "/dicom-web/", "StudiesMetadata": "Full", "SeriesMetadata": "Full"},
        }
        (self.folder / "orthanc.json").write_text(json.dumps(defaults | settings))

    def is_ready(self):
        return is_listening(self.http_port) and is_listening(self.port)

    def destination(self, name="pacs", **more):
        return {"name": name, "ae_title": self.ae_title, "host": "127.0.0.1", "port": self.port} | more

    def request(self, path, body=None, method=None):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(urllib.request.Request(self.url + path, body, method=method), timeout=120) as response:
            return response.read()

    def get(self, path):
        return json.loads(self.request(path))

    def upload(self, path):
        return json.loads(self.request("/instances", Path(path).read_bytes()))

    def datasets(self):
        """Every object that it holds."""
        import pydicom

        return [pydicom.dcmread(BytesIO(self.request(f"/instances/{key}/file"))) for key in self.get("/instances")]


class ScriptedPacs:
    """A storage provider in this process. `answer(event)` gives each C-STORE's status, and `received` has the rest."""

    ae_title = "PACS"

    def __init__(self, classes=None, syntaxes=None):
        self.classes, self.syntaxes, self.port = classes, syntaxes, free_port()
        self.received, self.proposed, self.answer, self.handlers = [], [], lambda event: 0, []

    def destination(self, name="pacs", **more):
        return {"name": name, "ae_title": self.ae_title, "host": "127.0.0.1", "port": self.port} | more

    def of(self, modality):
        return [dataset for dataset in self.received if dataset.Modality == modality]

    def _store(self, event):
        if (status := self.answer(event)) == 0:
            self.received.append(event.dataset)
            self.received[-1].file_meta = event.file_meta
        return status

    def _requested(self, event):
        self.proposed += event.assoc.requestor.primitive.presentation_context_definition_list

    def start(self):
        from pynetdicom import AE, ALL_TRANSFER_SYNTAXES, evt

        from node.images.encodings import SOP_CLASSES as IMAGES
        from node.results.objects import SOP_CLASSES as RESULTS

        self.ae = AE(self.ae_title)
        for sop_class in self.classes or ["1.2.840.10008.1.1", "1.2.840.10008.1.20.1", *IMAGES, *RESULTS.values()]:
            self.ae.add_supported_context(sop_class, self.syntaxes or ALL_TRANSFER_SYNTAXES)
        handlers = [(evt.EVT_C_STORE, self._store), (evt.EVT_REQUESTED, self._requested), *self.handlers]
        self.ae.start_server(("127.0.0.1", self.port), block=False, evt_handlers=handlers)
        return self

    def stop(self):
        self.ae.shutdown()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
