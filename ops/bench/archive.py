"""A study through a node whose database holds 100,000 others, beside one through a new node."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median
from typing import Any

from sqlalchemy import func, insert, literal, select

from db.base import Base
from db.database import Database
from db.tables import Delivery, DeliveryState, Image, ImageState, Report, Result, Study, StudyState
from node.images.encodings import ULTRASOUND_STILL
from node.results.objects import SOP_CLASSES
from ops.bench.audit import fill_trail
from ops.bench.programs import storescp
from ops.bench.rows import Row
from ops.bench.run import STUDY_IMAGES, Bench
from ops.bench.study import send_study
from ops.scratch import destination

IMAGES = EVENTS = 5
"""Of each of the other studies. It also has a report, whose SR was delivered."""


def measure(bench: Bench, folder: Path) -> Iterator[Row]:
    """The two nodes take turns, and have no quiet period."""
    others, frames = bench.size(100_000, 100), bench.frames.usual_study(bench.size(STUDY_IMAGES, 2))
    with storescp(folder / "pacs") as pacs:
        with closing(Database(folder / "full" / "data")) as database:
            fill_studies(database, others)
            fill_trail(database, others * EVENTS)
        configuration = f"study.quiet_seconds = 0\n{destination('PACS', pacs)}"
        with bench.node(folder / "full", configuration) as full, bench.node(folder / "new", configuration) as new:
            for node in (full, new):
                send_study(node, folder, frames[:2])
            times = [[send_study(node, folder, frames).whole for node in (full, new)] for _ in bench.rounds]
    figure, baseline = map(median, zip(*times, strict=True))
    yield Row(f"Study of {len(frames)} among {others:,} others", figure, "empty database", baseline, within=1.1)


def fill_studies(database: Database, studies: int) -> None:
    """SQLite makes the rows itself, in seconds. Their UIDs are in no order, as real ones are."""
    numbers = select(literal(1).label("number")).cte(recursive=True)
    numbers = numbers.union_all(select(numbers.c.number + 1).where(numbers.c.number < studies))
    number, uid = numbers.c.number, func.printf("2.25.%u%u", func.random(), func.random())

    def add(table: type[Base], **columns: Any) -> None:
        values = (literal(value) if isinstance(value, str | int) else value for value in columns.values())
        with database.write() as session:
            session.execute(insert(table).from_select(list(columns), select(*values)))

    file = {"sop_instance_uid": uid, "series_uid": uid, "path": uid}
    add(Study, id=number, study_uid=uid, patient_id=uid, accession_number=uid, state=StudyState.DELIVERED)
    for _ in range(IMAGES):
        add(Image, study_id=number, sop_class_uid=ULTRASOUND_STILL, state=ImageState.ANALYSED, **file)
    add(Report, id=number, study_id=number, version=1, digest=uid)
    add(Result, id=number, report_id=number, kind="sr", sop_class_uid=SOP_CLASSES["sr"], **file)
    add(Delivery, study_id=number, result_id=number, destination="pacs", state=DeliveryState.DELIVERED)
