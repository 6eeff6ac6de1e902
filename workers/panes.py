"""Panes read again from a file that has been analysed, for the steps that look closer at one finding."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from models.arrays import Points
from models.geometry import depth_inside
from models.pane import Pane
from node.images.colour import separate_colour
from node.images.frames import open_image
from node.images.layout import Window, find_windows

if TYPE_CHECKING:
    from models.analyser import Analyser


def pane_of(window: Window, grey: NDArray[np.uint8], frame: int, region: int) -> Pane:
    return Pane(grey, window.region.mm_per_pixel, window.aspect, window.region.box[:2], frame, region)


def read_panes(path: Path, region: int, frames: Sequence[int]) -> Iterator[Pane]:
    with open_image(path) as image:
        window = find_windows(image.header, image.size, image.damaged)[region]
        for number in frames:
            yield pane_of(window, separate_colour(window.crop(image.frame(number))).grey, number, region)


def scan_round(analyser: "Analyser", pane: Pane, points: Points) -> Points:
    """The scan area that holds these points of the pane, or the whole pane if the models see none."""
    rows, columns = pane.pixels.shape
    whole = np.array([[0, 0], [columns, 0], [columns, rows], [0, rows]], float)
    return max(analyser.scan_areas(pane), key=lambda ring: depth_inside(ring, points.mean(axis=0)), default=whole)
