"""How soon the console's pages come, from a node that holds 100,000 studies."""

import secrets
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

from db import logins, users
from db.database import Database
from node.console.settings import ConsoleSettings
from node.console.visit import cookie_name
from node.errors import NodeError
from ops.bench.archive import EVENTS, fill_studies
from ops.bench.audit import STUDY, fill_trail, identity
from ops.bench.rows import Row
from ops.bench.run import Bench, median_seconds


def measure(bench: Bench, folder: Path) -> Iterator[Row]:
    studies, password = bench.size(100_000, 100), secrets.token_urlsafe()
    with closing(Database(folder / "data")) as database:
        fill_studies(database, studies)
        fill_trail(database, studies * EVENTS)
        users.add_user(database, "bench", password, roles=users.Role, full_name=None, actor="bench")
        token = logins.log_in(database, "bench", password, "127.0.0.1", timedelta(hours=1))
    patient, *_ = identity(0, studies * EVENTS // len(STUDY))
    with bench.node(folder) as node:
        cookie = f"{cookie_name(ConsoleSettings(port=node.console_port), 'login')}={token}"
        for what, path in (
            ("overview", "/overview"),
            ("list of studies", "/studies"),
            ("one study", "/studies/1"),
            ("queues", "/queues"),
            ("audit search", "/audit"),
            ("a patient's report", f"/patient?patient_id={patient}"),
        ):
            fetch = partial(_fetch, node.console_port, path, cookie)
            yield Row(f"Console with {studies:,} studies: {what}", median_seconds([fetch] * bench.size(7, 1)))


def _fetch(port: int, path: str, cookie: str) -> None:
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", path, headers={"Cookie": cookie})
        reply = connection.getresponse()
        reply.read()
    if reply.status != 200:
        raise NodeError(f"The console answered {path} with status {reply.status}.")
