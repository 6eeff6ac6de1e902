"""Between masks and outlines, in corner-based pixel coordinates: a pixel belongs to a ring that holds its centre."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray


def fill(rings: Iterable[ArrayLike], shape: tuple[int, int]) -> NDArray[np.bool_]:
    """The mask, `shape` being rows and columns, of the pixels whose centres lie inside any of the rings.

    OpenCV's fill also paints every pixel that the edge touches, which would grow a small lesion by a tenth.
    """
    rows, columns = shape
    mask = np.zeros(shape, bool)
    for ring in rings:
        start = np.asarray(ring, float)
        end = np.roll(start, -1, axis=0)
        top, bottom = np.clip([np.floor(start[:, 1].min()), np.ceil(start[:, 1].max())], 0, rows).astype(int)
        centres = np.arange(top, bottom)[:, None] + 0.5
        row, edge = np.nonzero((start[:, 1] <= centres) != (end[:, 1] <= centres))
        (x0, y0), (x1, y1) = start[edge].T, end[edge].T
        crossing = x0 + (centres[row, 0] - y0) / (y1 - y0) * (x1 - x0)
        toggles = np.zeros((bottom - top, columns + 1), bool)
        np.logical_xor.at(toggles, (row, np.clip(np.ceil(crossing - 0.5), 0, columns).astype(int)), True)
        mask[top:bottom] |= np.logical_xor.accumulate(toggles, axis=1)[:, :columns]
    return mask
