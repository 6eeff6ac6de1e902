"""A backlog of images worked off by two analysers on two cores, beside one on one core."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import func, select, update

from db import jobs
from db.base import now
from db.tables import Image, Job
from ops.bench.frames import write_study
from ops.bench.programs import storescu
from ops.bench.rows import Row
from ops.bench.run import Bench


def measure(bench: Bench, folder: Path) -> Iterator[Row]:
    what, cores = "Two workers of one core each, per image", sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        yield Row(what, note="this machine has one core")
        return
    files = write_study(folder / "in", bench.frames.usual_study(bench.size(160, 6)))
    (start, one), (_, two) = (_work_off(bench, folder / str(count), files, cores[:count]) for count in (1, 2))
    yield Row(what, two, "one worker", one, faster=1.8)
    yield Row("A worker's start, on one core", start)


def _work_off(bench: Bench, folder: Path, files: Sequence[Path], cores: Sequence[int]) -> tuple[float, float]:
    """Seconds until the workers are ready, and seconds for an image once each has done its first."""
    with bench.node(folder, words=["listen"]) as node:
        storescu(node.port, files)
        with node.database.write() as session:
            jobs.pause(session, jobs.ANALYSE, jobs.after(3600))
    configuration, start = f"workers.analysers = {len(cores)}\n", time.perf_counter()
    words = ["worker", "--duty", jobs.ANALYSE]
    with _confined(cores), bench.node(folder, configuration, words, OMP_NUM_THREADS="1") as node:
        started = time.perf_counter() - start
        with node.database.write() as session:
            session.execute(update(Job).values(run_at=now()))
        with node.database.read() as session:
            left = select(func.count()).where(Job.queue == jobs.ANALYSE)
            node.wait(lambda: not session.scalar(left))
            done = [at for at in session.scalars(select(Image.analysed_at).order_by(Image.analysed_at)) if at]
    return started, (done[-1] - done[len(cores) - 1]).total_seconds() / (len(done) - len(cores))


@contextmanager
def _confined(cores: Sequence[int]) -> Iterator[None]:
    """Processes that are started meanwhile keep to these cores."""
    every = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, every)
