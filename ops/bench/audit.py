"""How the audit trail answers when it is long."""

import random
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from itertools import count, islice
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

from sqlalchemy import Engine

from db.audit import tables
from db.audit.actions import Action
from db.audit.chain import START, Event, sign
from db.audit.export import Format, export
from db.audit.query import Query, length, stream
from db.audit.reports import patient_report
from db.audit.verify import verify
from db.database import Database
from db.errors import RecordError
from ops.bench.rows import Row
from ops.bench.run import Bench, seconds

IMAGES = 40
_MODELS = ", ".join(f"{name}@1.0.0#{digit * 64}" for name, digit in (("frame", "a"), ("liver_mass", "b")))
_RESULTS = ['{"kind":"sr"}', *['{"kind":"seg"}'] * 2, *['{"kind":"key_image"}'] * 5]
STUDY = [
    (Action.ASSOCIATION_OPEN, None, "US1", "10.0.0.7", None, None, None),
    *[(Action.OBJECT_RECEIVE, None, "US1", "10.0.0.7", None, None, '{"bytes":2359296}')] * IMAGES,
    (Action.ASSOCIATION_CLOSE, None, "US1", "10.0.0.7", None, None, None),
    *[(Action.IMAGE_ANALYSE, None, None, None, None, _MODELS, '{"findings":2}')] * IMAGES,
    *[(Action.RESULT_CREATE, None, None, None, None, _MODELS, kind) for kind in _RESULTS],
    *[(Action.DELIVERY_SEND, None, "PACS", "10.0.0.2:104", "pacs", None, kind) for kind in _RESULTS],
    *[(Action.STUDY_VIEW, "reader", None, "10.0.1.9", None, None, None)] * 2,
]
"""A study's 100 events: action, actor, AE title, address, destination, models and details."""


def measure(bench: Bench, folder: Path) -> Iterator[Row]:
    events = bench.events or bench.size(100_000, 1000)
    with closing(Database(folder, bench.url)) as database:
        engine, studies = database.engine, events // len(STUDY)
        fill_trail(database, events)
        among = f"{events:,} events"
        queries: dict[str, Callable[[str, str, str], list[Event]]] = {
            "A patient's events": lambda patient, _, uid: list(stream(engine, Query(patient_id=patient))),
            "A study's events": lambda patient, _, uid: list(stream(engine, Query(study_uid=uid))),
            "The patient report": lambda patient, _, uid: patient_report(engine, patient).events,
        }
        for name, query in queries.items():
            chosen = random.Random(name).choices(range(studies), k=bench.size(200, 3))
            assert query(*identity(0, studies))
            times = [seconds(partial(query, *identity(study, studies))) for study in chosen]
            yield Row(f"{name} in {among}", median(times))
            yield Row(f"{name} in {among}, slowest of {len(times)}", max(times))
        by_model = Query(action=Action.RESULT_CREATE, kind="sr", model="liver_mass@1.0.0")
        yield Row(f"A model's reports in {among}", seconds(lambda: list(stream(engine, by_model))))
    for task in ("Verifying", "Exporting"):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:  # its peak memory is then the task's own
            taken, peak = process.submit(_whole_trail, task, folder, bench.url).result()
        yield Row(f"{task} {among}, processor time", taken)
        yield Row(f"{task} {among}, peak memory", peak, unit="MiB")


def _whole_trail(task: str, folder: Path, url: str | None) -> tuple[float, float]:
    with closing(Database(folder, url)) as database:
        start = time.process_time()
        if task == "Verifying":
            assert verify(database.engine, database.trail).damage is None
        else:
            assert sum(map(len, export(stream(database.engine, Query()), Format.CSV)))
        taken = time.process_time() - start
    (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return taken, int(peak) / 1024


def identity(study: int, studies: int) -> tuple[str, str, str]:
    """Each patient has two studies, half the trail apart. IDs and UIDs are in no order, as real ones are."""
    patient = study % max(studies // 2, 1) * 48271 % 99999989
    return f"P{patient:08d}", f"A{study:08d}", f"2.25.{random.Random(study).getrandbits(127)}"


def _chain(database: Database, studies: int) -> Iterator[tuple[object, ...]]:
    """Signed as the node signs them, ten seconds apart and ending about now."""
    key_id = database.trail.keys.newest()
    secret, mac, number = database.trail.keys.secret(key_id), START, 0
    time_us = int(time.time() - 10 * (studies + 1) * len(STUDY)) * 10**6
    steps = [(action.value, *rest) for action, *rest in STUDY]
    for study in count():
        patient, accession, uid = identity(study, studies)
        for action, actor, ae_title, address, destination, models, details in steps:
            number += 1
            about = (patient, accession, uid, f"{uid}.{number}") if details or actor else (None,) * 4
            values = (
                *(number, time_us + number * 10**7, action, "success", actor, ae_title, address, *about),
                *(destination, models, None, details, "node1", key_id),
            )
            mac = sign(secret, mac, values)
            yield (*values, mac)


def fill_trail(database: Database, events: int) -> None:
    """In bulk, with the indexes built afterwards: a commit for each event would take hours."""
    engine = database.engine
    with engine.connect() as connection:
        if present := length(connection):
            raise RecordError(f"The database already has {present:,} audit events: give an empty one.")
    for index in tables.events.indexes:
        index.drop(engine)
    _load(engine, islice(_chain(database, max(events // len(STUDY), 1)), events))
    for index in tables.events.indexes:
        index.create(engine)
    if engine.dialect.name == "postgresql":
        with engine.begin() as connection:
            connection.exec_driver_sql("ANALYZE audit_events")  # as autovacuum would have
    database.trail.checkpoint(engine)


def _load(engine: Engine, rows: Iterator[tuple[object, ...]]) -> None:
    with closing(engine.raw_connection()) as connection:
        cursor: Any = connection.cursor()
        if engine.dialect.name == "postgresql":
            with cursor.copy("COPY audit_events FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            connection.commit()
            return
        while batch := list(islice(rows, 50_000)):
            cursor.execute("BEGIN")
            cursor.executemany(f"INSERT INTO audit_events VALUES ({', '.join('?' * len(Event._fields))})", batch)
            cursor.execute("COMMIT")
