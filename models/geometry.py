"""Axes and enclosing circles of outlines. They are found in physical units, since pixels need not be square."""

from dataclasses import dataclass

import cv2
import numpy as np

from models.arrays import SQUARE, Image, PixelSize, Points
from models.findings import Point


@dataclass(frozen=True)
class Circle:
    """In physical units. The square round it is a detection box at D/L 1.0 (diameter over side)."""

    x: float
    y: float
    diameter: float

    def box_iou(self, other: "Circle") -> float:
        reach = (self.diameter + other.diameter) / 2
        width, height = np.clip(
            [reach - abs(self.x - other.x), reach - abs(self.y - other.y)], 0, min(self.diameter, other.diameter)
        )
        return float(width * height / (self.diameter**2 + other.diameter**2 - width * height))


def enclosing_circle(ring: Points, pixel_size: PixelSize = SQUARE) -> Circle:
    (x, y), radius = cv2.minEnclosingCircle((ring * pixel_size).astype(np.float32))
    return Circle(x, y, 2 * radius)


def rings_of(mask: Image) -> list[Points]:
    """The outer edge of each part. OpenCV traces through pixel centres, so the mask is enlarged first."""
    large = cv2.resize(mask.astype(np.uint8), None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST)
    contours, _ = cv2.findContours(large, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [(contour.reshape(-1, 2) + 0.5) / 4 for contour in contours]


def area(ring: Points) -> float:
    return cv2.contourArea(ring.astype(np.float32))


def depth_inside(ring: Points, point: Point) -> float:
    """The distance from the point to the ring, negative outside it."""
    return cv2.pointPolygonTest(ring.astype(np.float32), (float(point[0]), float(point[1])), measureDist=True)


def length(pair: Points, pixel_size: PixelSize = SQUARE) -> float:
    return float(np.linalg.norm((pair[1] - pair[0]) * pixel_size))


def long_axis(ring: Points, pixel_size: PixelSize = SQUARE) -> Points:
    """The ends of the longest chord, left end first."""
    hull = ring[cv2.convexHull(ring.astype(np.float32), returnPoints=False).ravel().astype(int)]
    distances = np.linalg.norm((hull[:, None] - hull[None]) * pixel_size, axis=2)
    ends = hull[list(np.unravel_index(distances.argmax(), distances.shape))]
    return np.array(sorted(ends.tolist()))


def short_axis(ring: Points, axis: Points, pixel_size: PixelSize = SQUARE) -> Points:
    """The ends of the longest chord at right angles to `axis`. It never spans a gap in the outline."""
    origin = axis[0] * pixel_size
    span = (axis[1] - axis[0]) * pixel_size
    basis = np.array([span, [-span[1], span[0]]]) / np.linalg.norm(span)
    start = (ring * pixel_size - origin) @ basis.T
    end = np.roll(start, -1, axis=0)

    stations = np.linspace(0, np.linalg.norm(span), 257)[1:-1, None]
    crosses = (start[:, 0] <= stations) != (end[:, 0] <= stations)
    share = np.divide(
        stations - start[:, 0], end[:, 0] - start[:, 0], out=np.full(crosses.shape, np.nan), where=crosses
    )
    crossings = np.sort(start[:, 1] + share * (end[:, 1] - start[:, 1]), axis=1)
    entries, exits = crossings[:, :-1:2], crossings[:, 1::2]
    best = np.unravel_index(np.nanargmax(exits - entries), exits.shape)
    chord = np.array([[stations[best[0], 0], entries[best]], [stations[best[0], 0], exits[best]]])
    return np.asarray((chord @ basis + origin) / pixel_size)
