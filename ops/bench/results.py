"""What building and encoding each kind of result costs, for a study with a lesion on every image."""

from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from pathlib import Path

from pydicom import Dataset

from node.results.envelope import Envelope
from node.results.key_images import build_key_images
from node.results.objects import SourceImage
from node.results.report import Report
from node.results.seg import build_segs
from node.results.sr import build_sr
from ops.bench.frames import write_study
from ops.bench.rows import Row
from ops.bench.run import STUDY_IMAGES, Bench, median_seconds
from workers.analysis import analyse_file


def measure(bench: Bench, folder: Path) -> Iterator[Row]:
    files = write_study(folder, bench.frames.worst_study(bench.size(STUDY_IMAGES, 2)))
    report = Report.of([SourceImage(file, analyse_file(file, bench.analyser, bench.settings.limits)) for file in files])
    envelope = Envelope(report, bench.settings.results, 1)
    builders: dict[str, Callable[[Envelope], list[Dataset]]] = {
        "SR": lambda envelope: [build_sr(envelope, None)],
        "SEGs": build_segs,
        "Key images": build_key_images,
    }
    for name, build in builders.items():
        taken = median_seconds([partial(_encode, build, envelope) for _ in bench.rounds])
        yield Row(f"{name} of {len(report.entries)} findings on {len(files)} images", taken)


def _encode(build: Callable[[Envelope], list[Dataset]], envelope: Envelope) -> None:
    for dataset in build(envelope):
        dataset.save_as(BytesIO(), enforce_file_format=True)
