"""Labels on the grid of a network's maps. NaN means "not labelled"."""

from collections.abc import Iterable

import cv2
import numpy as np

from models.arrays import Image, Points
from models.geometry import enclosing_circle
from models.stages.inputs import STRIDE
from models.window import Window


def coverage(window: Window, rings: Iterable[Points]) -> Image:
    """The share of each cell that the rings cover."""
    mask = window.mask(rings).astype(np.float32)
    return cv2.resize(mask, None, fx=1 / STRIDE, fy=1 / STRIDE, interpolation=cv2.INTER_AREA)


def boxes(window: Window, lesions: Iterable[Points], d_over_l: float) -> Image:
    """For each cell inside a lesion: the way to its box's centre, in box sides, and the log of that side in widths.

    The box is the square round the outline's enclosing circle, grown to `d_over_l`, so that all labels are alike.
    """
    columns, rows = (side // STRIDE for side in window.size)
    y, x = (np.mgrid[:rows, :columns] + 0.5) * STRIDE
    targets = np.full((3, rows, columns), np.nan, np.float32)
    for ring in lesions:
        circle = enclosing_circle(window.from_source(ring))
        side = circle.diameter / d_over_l
        inside = coverage(window, [ring]) > 0.4
        values = [(circle.x - x) / side, (circle.y - y) / side, np.full_like(x, np.log(4 * side / window.size[0]))]
        targets[:, inside] = np.array(values)[:, inside]
    return targets


def scores(*values: bool | None) -> Image:
    return np.array([np.nan if value is None else value for value in values], np.float32)
