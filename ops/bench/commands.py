"""How soon the short commands answer, from the start of their process to its end."""

import subprocess
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from db.database import Database
from ops import scratch
from ops.bench.audit import STUDY, fill_trail, identity
from ops.bench.rows import Row
from ops.bench.run import Bench, median_seconds


def measure(bench: Bench, folder: Path) -> Iterator[Row]:
    events = bench.size(100_000, 1000)
    with closing(Database(folder / "data")) as database:
        fill_trail(database, events)
    patient, *_ = identity(0, events // len(STUDY))
    run = partial(subprocess.run, cwd=folder, env=scratch.environment(bench.settings), capture_output=True, check=True)
    for what, words in (
        ("`sononode --help`", ["--help"]),
        (f"`sononode audit query`, a patient in {events:,} events", ["audit", "query", "--patient", patient]),
    ):
        yield Row(what, median_seconds([partial(run, [*scratch.COMMAND, *words])] * bench.size(7, 1)), under=0.5)
