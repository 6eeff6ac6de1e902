"""A caliper pair from two heatmaps, and the paper's check of it against the cyst's box."""

import numpy as np

from models.arrays import Image, PixelSize, Points
from models.geometry import Circle, length


def peak(heat: Image) -> Points:
    """The top of the heatmap, in cells and between them. A parabola through the logarithm is exact for a Gaussian."""
    row, column = np.unravel_index(heat.argmax(), heat.shape)
    logs = np.pad(np.log(heat + 1e-9), 1, mode="reflect")[row : row + 3, column : column + 3]
    before, after = np.array([logs[1, 0], logs[0, 1]]), np.array([logs[1, 2], logs[2, 1]])
    offset = 0.5 * (after - before) / (2 * logs[1, 1] - before - after + 1e-9)
    return np.asarray(offset + 0.5 + (column, row))


def corrected(pair: Points, stronger: int, box: Circle, tolerance: float, pixel_size: PixelSize) -> Points:
    """Where the pair's length is further than `tolerance` from the box's side, the weaker point mirrors the stronger.

    The box must be at D/L 1.0.
    """
    if abs(length(pair, pixel_size) - box.diameter) <= tolerance * box.diameter:
        return pair
    mended = pair.copy()
    mended[1 - stronger] = 2 * np.array([box.x, box.y]) / pixel_size - pair[stronger]
    return mended
