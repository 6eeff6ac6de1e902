"""A node for tests: in this process and worked by hand, or as the real processes of `sononode serve`."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pydicom
from pydicom.uid import generate_uid
from pynetdicom import AE, build_context
from sqlalchemy import select, update

from db.audit.query import read_query, stream
from db.audit.verify import verify
from db.base import now
from db.jobs import ANALYSE, DUTIES
from db.tables import Image, Job, Result, Study
from node.config import load_settings
from node.context import Node, Person, open_database
from node.delivery.dimse import keep_responses
from node.images.wrap import wrap_frames
from node.listener.server import Listener
from node.retention import tidy
from tests.support.dicom import ScriptedAnalyser, spot_frame
from tests.support.needs import ROOT, program
from tests.support.servers import Server, free_port, wait_for
from workers.worker import make_runners

ADMIN = Person("admin", "127.0.0.1")


def new_study(count=1, shape=(96, 128), **attributes):
    """Images of one patient and series, each with a lesion of another size."""
    shared = {"StudyInstanceUID": generate_uid(), "SeriesInstanceUID": generate_uid(), "AccessionNumber": "A100"}
    shared |= {"PatientID": "P4711", "PatientName": "Quillfeather^Ann"} | attributes
    frames = (spot_frame((60, 48, 20 + 5 * (n % 12), 16), shape=shape, seed=n) for n in range(count))
    return [wrap_frames(frame, 0.5, InstanceNumber=n + 1, **shared) for n, frame in enumerate(frames)]


def send(port, *objects, calling="US1", called="SONONODE", **options):
    """Each object's C-STORE status, in its own transfer syntax; or None if the association wasn't accepted."""
    metas = [getattr(each, "file_meta", None) or pydicom.filereader.read_file_meta_info(each) for each in objects]
    wanted = dict.fromkeys((meta.MediaStorageSOPClassUID, meta.TransferSyntaxUID) for meta in metas)
    ae = AE(calling)
    ae.dimse_timeout = ae.acse_timeout = 120
    association = ae.associate("127.0.0.1", port, [build_context(*pair) for pair in wanted], called, **options)
    if not association.is_established:
        return None
    keep_responses(association)
    try:
        declined = {context.abstract_syntax for context in association.rejected_contexts}
        return [
            "declined" if meta.MediaStorageSOPClassUID in declined else association.send_c_store(each).get("Status")
            for each, meta in zip(objects, metas, strict=True)
        ]
    finally:
        association.release()


def storescu(port, *arguments, called="SONONODE"):
    command = [program("storescu", "dcmtk"), "-aec", called, "127.0.0.1", port, *arguments]
    return subprocess.run([str(word) for word in command], capture_output=True, text=True, timeout=600)


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items() if item is not None) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(str(value) if isinstance(value, Path) else value)


def write_config(folder, **settings):
    """A configuration on free ports, with no quiet period unless one is given."""
    defaults = {
        "dicom": {"port": free_port()},
        "console": {"port": free_port()},
        "study": {"quiet_seconds": 0},
        "storage": {"min_free_gb": 0},
    }
    settings |= {name: section | settings.get(name, {}) for name, section in defaults.items()}
    folder.mkdir(parents=True, exist_ok=True)
    lines = (f"{key} = {toml(value)}\n" for key, value in settings.items() if value is not None)
    (folder / "sononode.toml").write_text("".join(lines))
    return folder / "sononode.toml"


class Record:
    """What a test reads of a node's database and data folder."""

    def __init__(self, config):
        self.config, self.settings = config, load_settings(config)
        self.port = self.settings.dicom.port
        self.node = Node(self.settings, open_database(self.settings))

    def send(self, *objects, **options):
        return send(self.port, *objects, **options)

    def rows(self, table=Study, **where):
        with self.node.database.read() as session:
            return session.scalars(select(table).filter_by(**where).order_by(table.id)).all()

    def states(self, table=Study):
        return [row.state for row in self.rows(table)]

    def events(self, action=None, **query):
        return list(stream(self.node.database.engine, read_query({"action": action, **query})))

    def damage(self):
        return verify(self.node.database.engine, self.node.database.trail).damage

    def files(self):
        root = self.settings.data_dir
        found = (path for kind in ("images", "results", "unsettled") for path in (root / kind).rglob("*"))
        return {str(path.relative_to(root)) for path in found if path.is_file()}

    def stray_files(self):
        """Files without a row, and rows without their file."""
        return self.files() ^ {row.path for table in (Image, Result) for row in self.rows(table, deleted_at=None)}

    def hurry(self):
        """As if every quiet period and every pause before a retry were over."""
        with self.node.write() as session:
            session.execute(update(Study).values(quiet_at=now()))
            # To move an analysis that is running would ask for a second one.
            session.execute(update(Job).where((Job.queue != ANALYSE) | (Job.run_at > now())).values(run_at=now()))


class InlineNode(Record):
    """The real listener, on a thread. No job runs until `work` is called."""

    def __init__(self, folder, analyser=None, **settings):
        super().__init__(write_config(folder, **settings))
        self.analyser, self._stop = analyser or ScriptedAnalyser(), threading.Event()

    def __enter__(self):
        self._thread = threading.Thread(target=Listener(self.node).run, args=(self._stop,))
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        self.node.database.close()

    def reconfigure(self, **changes):
        """For the jobs. The listener keeps the settings that it started with."""
        self.settings = self.settings.model_validate(self.settings.model_dump() | changes)
        self.node = Node(self.settings, self.node.database)

    def work(self, *duties):
        """Run jobs until none is due."""
        runners = [r for duty in duties or DUTIES for r in make_runners(self.node, duty, self._stop, self.analyser)]
        while due := [runner for runner in runners if runner.has_work()]:
            due[0].drain()
        tidy(self.node)

    def process(self, *objects, **options):
        assert self.send(*objects, **options) == [0] * len(objects)
        self.work()


def sononode(*arguments, scripted=True):
    """The command's words."""
    return [sys.executable, "-m", "tests.support.scripted_cli" if scripted else "ops.cli", *map(str, arguments)]


class Serving(Server):
    """`sononode serve`, or another command that runs parts."""

    def __init__(self, config, *arguments, scripted=True, name="serve", env=None):
        command = sononode(*(arguments or ["serve"]), "--config", config, scripted=scripted)
        super().__init__(command, config.parent / name, env=os.environ | {"PYTHONPATH": str(ROOT)} | (env or {}))
        self._starts = 0

    def start(self, wait=True):
        self._starts = self.log.read_text().count('"Ready:') if self.log.exists() else 0
        return super().start(wait)

    def is_ready(self):
        return self.log.read_text().count('"Ready:') > self._starts

    def entries(self):
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]

    def pid(self, part):
        """Of the part's latest process."""
        return [entry["pid"] for entry in self.entries() if (entry["part"], entry["message"]) == (part, "Started.")][-1]


def until_idle(record, seconds=180):
    wait_for(lambda: not record.rows(Job), "the jobs to be done", seconds)
