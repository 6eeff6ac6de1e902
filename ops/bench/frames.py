"""What the benchmarks look at: held-out frames of the image sets, or phantoms, and DICOM studies made of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from pydicom.uid import generate_uid

from models.arrays import Image
from models.data.example import Example, Split
from models.data.sets import KIDNEY_NORMAL, LIVER_AUL, read_set
from models.pane import Pane
from models.phantom import kidney_phantom, liver_phantom
from models.training.pool import with_cysts
from node.images.wrap import wrap_frames

MM = 0.25
"""The image sets have no scale, and any will do."""


@dataclass(frozen=True)
class Frames:
    livers: Sequence[Image]
    masses: Sequence[Image]
    kidneys: Sequence[Image]
    cysts: Sequence[Image]

    def usual_study(self, count: int) -> list[Image]:
        """Half liver and half kidney, with a lesion on a tenth of the images."""
        ill = max(count // 20, 1)
        piles = (
            (self.masses, ill),
            (self.cysts, ill),
            (self.livers, count // 2 - ill),
            (self.kidneys, count // 2 - ill),
        )
        return [frame for pile, wanted in piles for frame in repeated(pile, wanted)]

    def worst_study(self, count: int) -> list[Image]:
        """With a lesion on every image."""
        return [*repeated(self.masses, count // 2), *repeated(self.cysts, count // 2)]


def repeated(frames: Sequence[Image], count: int) -> list[Image]:
    return list(islice(cycle(frames), count))


def panes_of(frames: Sequence[Image]) -> list[Pane]:
    return [Pane(frame, (MM, MM)) for frame in frames]


def image_sets(data: Path, split: Split, most: int) -> Frames:
    """Up to `most` of each kind, spread over the split. Cysts are simulated on real kidneys: the sets have none."""

    def spread(examples: list[Example]) -> list[Example]:
        count = min(most, len(examples))
        return [examples[index * len(examples) // count] for index in range(count)]

    livers, rng = read_set(data, LIVER_AUL, split), np.random.default_rng(0)
    kidneys = [one for one in read_set(data, KIDNEY_NORMAL, split) if one.healthy and one.kidney.outline is not None]
    return Frames(
        [one.read() for one in spread([one for one in livers if one.healthy])],
        [one.read() for one in spread([one for one in livers if one.masses])],
        [one.read() for one in spread(kidneys)],
        [with_cysts(one, rng).read() for one in spread(kidneys)],
    )


def phantoms(count: int) -> Frames:
    """Their seeds are not among those of training."""
    seeds = range(100, 100 + count)
    return Frames(
        [liver_phantom(seed).pixels for seed in seeds],
        [liver_phantom(seed, (30, 22)).pixels for seed in seeds],
        [kidney_phantom(seed, 105, ()).pixels for seed in seeds],
        [kidney_phantom(seed, 105, (20,)).pixels for seed in seeds],
    )


def write_study(folder: Path, frames: Sequence[Image]) -> list[Path]:
    """One series of uncompressed stills, under new UIDs at each call."""
    study = generate_uid(None)
    shared = {"PatientID": study[-12:], "StudyInstanceUID": study, "SeriesInstanceUID": generate_uid(None)}
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number:04}.dcm" for number in range(1, len(frames) + 1)]
    for number, (path, frame) in enumerate(zip(paths, frames, strict=True), 1):
        wrap_frames(frame, MM, InstanceNumber=number, **shared).save_as(path)
    return paths
