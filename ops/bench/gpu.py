"""Frames a second on a GPU, beside eager float32 one frame at a time on the same card.

Most of a frame's time goes on the processor, between the networks, so it takes several analysers to fill a card.
"""

import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from threading import Barrier

from models.analyser import Analyser
from models.bundle import read_bundles
from models.pane import Pane
from models.runtime.devices import choose_device
from models.runtime.eager import in_torch
from ops.bench.frames import panes_of, repeated
from ops.bench.rows import Row
from ops.bench.run import Bench
from workers.analysis import BATCH

START_SECONDS = 300
Span = tuple[float, float]


def measure(bench: Bench, _folder: Path) -> Iterator[Row]:
    if choose_device(bench.settings.models.device).type != "cuda":
        yield Row("On a GPU", note="no GPU is in use")
        return
    panes = panes_of(repeated(bench.frames.masses, bench.size(20, 1) * BATCH))
    eager = _each([_span(Analyser.of(read_bundles(), partial(in_torch, device="cuda")), panes, 1)], panes)
    many = max(len(os.sched_getaffinity(0)) // 2, 2)
    for what, batch in (("a still", 1), (f"a clip's frame, in batches of {BATCH}", BATCH)):
        alone = _each([_span(bench.analyser, panes, batch)], panes)
        yield Row(f"On a GPU, {what}", alone, "eager float32", eager, faster=10)
        shared = _each(_sharing_the_card(many, panes, batch), panes)
        yield Row(f"The same, by {many} analysers that share the card", shared, "eager float32", eager, faster=10)


def _sharing_the_card(count: int, panes: Sequence[Pane], batch: int) -> list[Span]:
    context = get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(count, context) as pool:
        start = manager.Barrier(count, timeout=START_SECONDS)
        return list(pool.map(partial(_in_own_process, panes, batch), [start] * count))


def _in_own_process(panes: Sequence[Pane], batch: int, start: Barrier) -> Span:
    return _span(Analyser.load("cuda"), panes, batch, start)


def _span(analyser: Analyser, panes: Sequence[Pane], batch: int, start: Barrier | None = None) -> Span:
    """When a pass began and ended. A quarter of one comes first, in which each size of batch is met."""
    batches = [panes[first : first + batch] for first in range(0, len(panes), batch)]
    for one in batches[: len(batches) // 4 + 1]:
        analyser.analyse(one)
    if start:
        start.wait()
    began = time.monotonic()
    for one in batches:
        analyser.analyse(one)
    return began, time.monotonic()


def _each(spans: Sequence[Span], panes: Sequence[Pane]) -> float:
    """Seconds a frame, from the first analyser's start to the last one's end."""
    return (max(end for _, end in spans) - min(began for began, _ in spans)) / (len(spans) * len(panes))
