"""What the benchmarks share, and the running of them one after another."""

import os
import platform
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

from node.config import Settings
from node.errors import NodeError
from ops.bench.frames import Frames, image_sets, phantoms
from ops.bench.programs import Absent
from ops.bench.rows import Row
from ops.scratch import ScratchNode, environment, scratch_node

if TYPE_CHECKING:
    from models.analyser import Analyser

STUDY_IMAGES = 40


@dataclass
class Bench:
    """`events` and `url` are the length of the audit benchmark's trail, and an empty database for it."""

    settings: Settings
    data: Path | None = None
    quick: bool = False
    events: int | None = None
    url: str | None = None

    def size(self, full: int, quick: int) -> int:
        return quick if self.quick else full

    @property
    def rounds(self) -> range:
        return range(self.size(3, 1))

    @cached_property
    def frames(self) -> Frames:
        count = self.size(STUDY_IMAGES // 2, 1)
        return image_sets(self.data, "test", count) if self.data else phantoms(count)

    @cached_property
    def analyser(self) -> "Analyser":
        from models.analyser import Analyser  # torch takes seconds to import

        return Analyser.load(self.settings.models.device)

    @contextmanager
    def node(
        self, folder: Path, configuration: str = "", words: Sequence[str] = ("serve",), **variables: str
    ) -> Iterator[ScratchNode]:
        """A node that is ready."""
        with scratch_node(folder, environment(self.settings) | variables, configuration, words) as node:
            node.wait(node.is_ready)
            yield node


def measure(bench: Bench, name: str) -> Iterator[Row]:
    """It works in a temporary folder. A fault costs this benchmark's remaining rows, and no other's."""
    with tempfile.TemporaryDirectory(prefix="sononode-bench-") as folder:
        try:
            yield from import_module(f"ops.bench.{name}").measure(bench, Path(folder))
        except Absent as absent:
            yield Row(name, note=str(absent))
        except Exception as error:
            raise NodeError(f"The benchmark {name} failed: {str(error) or repr(error)}") from error


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(calls: Sequence[Callable[[], object]]) -> float:
    """The first call is also made once beforehand, untimed."""
    calls[0]()
    return median(map(seconds, calls))


def machine() -> dict[str, object]:
    named = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    return {
        "processor": named[1] if named else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", "unset"),
        "load_at_start": round(os.getloadavg()[0], 1),
    }
