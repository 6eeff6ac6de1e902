"""The rounded shapes and smooth random fields from which tissue is drawn."""

from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from models.geometry import depth_inside, length, long_axis

Image = NDArray[np.uint8]
Ring = NDArray[np.float64]
Field = NDArray[Any]


@dataclass(frozen=True)
class Oval:
    """An ellipse of full axes `long` and `short`, turned by `angle`, whose radius ripples by `(order, size, phase)`."""

    x: float
    y: float
    long: float
    short: float
    angle: float = 0.0
    ripples: tuple[tuple[int, float, float], ...] = ()

    def rippled(self, rng: np.random.Generator, size: float) -> Self:
        """An irregular version whose longest chord is still `long`."""
        ripples = tuple((order, rng.uniform(0, size) * 3 / order, rng.uniform(0, 2 * np.pi)) for order in (3, 4, 5))
        uneven = replace(self, ripples=ripples)
        scale = self.long / length(long_axis(uneven.ring()))
        return replace(uneven, long=self.long * scale, short=self.short * scale)

    def point(self, u: Any, v: Any) -> tuple[Any, Any]:
        """The place at `u` and `v` times the half axes from the centre."""
        along, across = u * self.long / 2, v * self.short / 2
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        return self.x + along * cos - across * sin, self.y + along * sin + across * cos

    def ring(self, points: int = 64) -> Ring:
        turn = np.linspace(0, 2 * np.pi, points, endpoint=False)
        radius = self._radius(turn)
        return np.column_stack(self.point(radius * np.cos(turn), radius * np.sin(turn)))

    def distance(self, x: Field, y: Field) -> Field:
        """Signed distance to the edge, negative inside: zero exactly on the edge, and approximate away from it."""
        cos, sin = float(np.cos(self.angle)), float(np.sin(self.angle))
        a, b = float(self.long) / 2, float(self.short) / 2
        x, y = x - float(self.x), y - float(self.y)
        u, v = (x * cos + y * sin) / a + 1e-6, (y * cos - x * sin) / b
        radius = np.sqrt(u * u + v * v)
        edge = self._radius(np.arctan2(v, u)) if self.ripples else 1.0
        distance: Field = (radius - edge) * radius / np.sqrt((u / a) ** 2 + (v / b) ** 2)
        return distance

    def _radius(self, turn: Field) -> Any:
        return 1 + sum(size * np.cos(order * turn + phase) for order, size, phase in self.ripples)


def clearance(points: Ring, ring: Ring) -> float:
    """How far the worst of the points lies inside the ring; negative if it lies outside."""
    return min(depth_inside(ring, point) for point in points.tolist())


def inside(distance: Field, softness: float | Field) -> Field:
    """One where the signed distance is negative and zero where it is positive, crossing a half on the edge."""
    step: Field = 0.5 - 0.5 * np.tanh(distance / softness)
    return step


def ridge(distance: Field, width: float | Field) -> Field:
    """One on the edge, falling to zero either side."""
    bump: Field = np.exp(-np.minimum((distance / width) ** 2, 30))
    return bump


def mix(base: Field, other: float | Field, weight: Field) -> Field:
    mixed: Field = base + (other - base) * weight
    return mixed


def noise(rng: np.random.Generator, shape: tuple[int, ...], down: float, across: float) -> Field:
    """A smooth random field of about unit spread, whose features are `down` by `across` samples."""
    coarse = rng.standard_normal((int(shape[0] / down) + 2, int(shape[1] / across) + 2), np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def to_image(grey: Field) -> Image:
    return np.clip(grey + 0.5, 0, 255).astype(np.uint8)
