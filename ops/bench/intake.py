"""Receiving from `storescu`, with each image synced and audited before it is acknowledged, beside Orthanc."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median

import cv2
from sqlalchemy import func, select

from db.audit.keys import sync_folder
from db.tables import Image
from node.errors import NodeError
from ops.bench.frames import repeated, write_study
from ops.bench.programs import orthanc, storescu
from ops.bench.rows import Row
from ops.bench.run import Bench, seconds


def measure(bench: Bench, folder: Path) -> Iterator[Row]:
    """The listener runs alone, since Orthanc analyses nothing either. The two take turns with the same files."""
    large = [cv2.cvtColor(cv2.resize(frame, (960, 720)), cv2.COLOR_GRAY2RGB) for frame in bench.frames.livers]
    small = [cv2.resize(frame, (128, 96)) for frame in bench.frames.livers]
    loads = {"2 MB": repeated(large, bench.size(100, 3)), "13 kB": repeated(small, bench.size(1000, 10))}
    with orthanc(folder / "orthanc") as theirs, bench.node(folder / "node", words=["listen"]) as node:
        ports, sent = (node.port, theirs), write_study(folder / "in", small[:1])
        for port in ports:
            storescu(port, sent)
        for size, frames in loads.items():
            times = []
            for _ in bench.rounds:
                files = write_study(folder / "in", frames)
                sent += files
                os.sync()  # or the first receiver's syncs would wait for these files
                times.append([seconds(partial(storescu, port, files)) for port in ports])
            with node.database.read() as session:
                kept = session.scalar(select(func.count()).select_from(Image))
            if {kept, len(list(folder.glob("orthanc/OrthancStorage/*/*/*")))} != {len(sent)}:
                raise NodeError("A receiver didn't keep every image.")
            ours, baseline = map(median, zip(*times, strict=True))
            yield Row(f"Intake of {len(frames):,} images of {size}", ours, "Orthanc", baseline, faster=2)
            yield Row(f"Syncing those {len(files):,} alone", seconds(partial(_write_durably, files, folder / size)))


def _write_durably(files: Sequence[Path], folder: Path) -> None:
    """The least that a durable intake does for an image: it syncs the file, its folder, and a page of a log."""
    folder.mkdir()
    with (folder / "log").open("wb", buffering=0) as log:
        for file in files:
            with (folder / file.name).open("wb", buffering=0) as copy:
                copy.write(file.read_bytes())
                os.fsync(copy.fileno())
            sync_folder(folder)
            os.pwrite(log.fileno(), bytes(4096), 0)
            os.fdatasync(log.fileno())
