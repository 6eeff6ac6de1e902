"""From a network's maps to outlines in the source image."""

import cv2
import numpy as np

from models.arrays import Image, Points
from models.findings import Caliper, Point, Ring
from models.geometry import area, length
from models.pane import Pane
from models.window import Window

FINENESS = 4
"""Points to a map's cell on the grid that outlines are traced on."""
TOLERANCE = 0.02
"""In cells: how far an outline may cut a corner."""
NEIGHBOURS = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])


def sigmoid(logits: Image | float) -> Image:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))


def logit(probability: Image | float) -> Image:
    return np.asarray(2 * np.arctanh(np.clip(2 * probability - 1, -0.9999, 0.9999)))


def trace(probability: Image, window: Window, level: float = 0.5) -> list[Points]:
    """The outer edge of each part of the map that is above the level, largest first, in source pixels."""
    fine = cv2.resize(probability, None, fx=FINENESS, fy=FINENESS)
    contours, _ = cv2.findContours((fine > level).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    grid, padded = window.resized((fine.shape[1], fine.shape[0])), np.pad(fine, 1)
    rings = (_on_level(contour.reshape(-1, 2), padded, level) for contour in contours)
    return sorted((grid.to_source(ring) for ring in rings if area(ring) > FINENESS**2), key=area, reverse=True)


def _on_level(contour: Points, padded: Image, level: float) -> Points:
    """Each point moved toward its lowest neighbour, to where the map crosses the level.

    Left on the grid, an outline moves in steps, and a rounding error in a network can change a length by 1%.
    """
    columns, rows = (contour + 1).astype(int).T
    here, beside = padded[rows, columns], padded[rows + NEIGHBOURS[:, 1:], columns + NEIGHBOURS[:, :1]]
    share = (here - level) / (here - beside.min(axis=0))
    ring = contour + 0.5 + share[:, None] * NEIGHBOURS[beside.argmin(axis=0)]
    return np.asarray(cv2.approxPolyDP(ring.astype(np.float32), TOLERANCE * FINENESS, closed=True), float)[:, 0]


def within(ring: Points, pane: Pane) -> Points:
    """The ring held inside the pane, so that no caliper crosses into a neighbour that has another scale."""
    return np.clip(ring, 0.5, np.array(pane.pixels.shape[::-1]) - 0.5)


def placed(ring: Points, pane: Pane) -> Ring:
    """Points of a pane as points of its source image."""
    return tuple((x, y) for x, y in np.round(ring + pane.origin, 2).tolist())


def caliper(name: str, ends: Points, pane: Pane) -> Caliper:
    """The millimetres are those of the points as they are reported."""
    start, end = placed(ends, pane)
    points: tuple[Point, Point] = (start, end)
    return Caliper(name, points, pane.mm_per_pixel and round(length(np.array(points), pane.mm_per_pixel), 2))
