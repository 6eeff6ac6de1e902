"""A node with a console, an account for each role, and studies whose findings a test chooses."""

import re
import threading
import uuid
from contextlib import contextmanager

from fastapi.testclient import TestClient

from db import jobs, studies, users
from db.audit.actions import Action
from db.base import now
from db.tables import Image, Study
from node import reporting
from node.config import Settings
from node.console.app import create_app
from node.console.server import open_console
from node.context import Node, open_database
from node.sources import as_stored
from tests.support import findings
from tests.support.servers import free_port

PASSWORD = "a long enough password"
FULL_NAMES = {"admin": "Test Admin", "radiologist": "Test Reader", "compliance": "Test Auditor"}


class Site:
    """Its users are named after their roles. Results on the route `read` wait for a review; on `direct` they don't."""

    def __init__(self, folder, **settings):
        usual = {
            "data_dir": folder / "data",
            "console": {"port": free_port()},
            "storage": {"min_free_gb": 0},
            "destinations": [{"name": "pacs", "ae_title": "PACS", "host": "127.0.0.1", "port": free_port()}],
            "routes": [{"name": "read", "calling_ae": "READ*", "review": True}, {"name": "direct", "modality": "US"}],
        }
        self.settings = Settings.model_validate(usual | settings)
        self.database = open_database(self.settings)
        self.node = Node(self.settings, self.database)
        self.app = create_app(self.node)
        self.files = {}
        for role, full_name in FULL_NAMES.items():
            users.add_user(self.database, role, PASSWORD, roles=[role], full_name=full_name, actor="os:test")

    def client(self, name=None, address="127.0.0.1", **options):
        client = Client(self.app, client=(address, 1), follow_redirects=False, **options)
        if name:
            assert client.log_in(name).status_code == 303
        return client

    def add_study(self, route="direct", **columns):
        files = findings.Study(self.settings.data_dir / uuid.uuid4().hex)
        usual = {"patient_id": "P1", "patient_name": "Test^Pat", "accession_number": "A1", "calling_ae": "US1"}
        with self.node.write() as session:
            study = Study(study_uid=files.attributes["StudyInstanceUID"], route=route, **usual | columns)
            session.add(study)
        self.files[study.id] = files
        return study.id

    def add_image(self, number, *found, scanner="Simulator", **options):
        """As the listener and a worker leave it. `options` are those of `findings.Study.add`."""
        source = self.files[number].add(*found, **options)
        result, path = source.result, str(source.path.relative_to(self.settings.data_dir))
        with self.node.write() as session:
            study = session.get_one(Study, number)
            image = Image(sop_instance_uid=result.sop_instance_uid, sop_class_uid="", path=path, scanner=scanner)
            image.state, image.reason, image.result = result.status, result.reason, as_stored(result)
            image.route, image.analysed_at = study.route, now()
            study.images.append(image)
            study.object_count += 1
            self.node.record(session, Action.OBJECT_RECEIVE, study=study, ae_title=study.calling_ae)
            self.node.record(session, Action.IMAGE_ANALYSE, study=study, models=result.algorithms, reason=result.reason)
            studies.report_again(session, study)
        return image.id

    def work(self, queue=jobs.REPORT, task=reporting.report):
        """Do what a worker would with a queue's jobs."""
        while True:
            with self.node.write() as session:
                claim = jobs.claim(session, queue, 600)
            if claim is None:
                return
            task(self.node, claim)

    def study(self, number):
        with self.database.read() as session:
            study = session.get_one(Study, number)
            study.sent = [self.node.folder / each.result.path for each in study.deliveries if each.kind == "sr"]
        return study

    @contextmanager
    def served(self):
        """The console's address, while a real server runs."""
        stop, port = threading.Event(), self.settings.console.port
        thread = threading.Thread(target=open_console(self.node), args=(stop,))
        thread.start()
        try:
            yield f"http{'s' * bool(self.settings.console.cert_file)}://127.0.0.1:{port}"
        finally:
            stop.set()
            thread.join()


class Client(TestClient):
    def log_in(self, name, password=PASSWORD, **fields):
        return self.submit("/login", {"name": name, "password": password, **fields}, "/login")

    def submit(self, path, fields=(), page="/account", **options):
        """Post a form with the hidden fields of `page`."""
        return self.post(path, data=hidden_fields(self.get(page).text) | dict(fields), **options)


def hidden_fields(html):
    return dict(re.findall(r'type="hidden" name="(csrf|digest)" value="(\w+)"', html))
