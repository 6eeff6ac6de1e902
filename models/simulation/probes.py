"""A random probe's picture of echoes that are given by depth and scan line."""

from collections.abc import Callable

import numpy as np

from models.simulation.fan import Fan
from models.simulation.shapes import Field, Image, Ring, to_image

Echoes = Callable[[tuple[int, int], np.random.Generator], Field]


def through_a_probe(echoes: Echoes, rng: np.random.Generator, shares: tuple[float, float, float]) -> tuple[Image, Ring]:
    """A frame and its scan outline. `shares` are the odds of a curved, a sector and a linear probe."""
    rows = int(rng.integers(420, 640))
    columns = int(rows * rng.uniform(1.2, 1.45))
    probe = rng.choice(["curved", "sector", "linear"], p=shares)
    if probe == "linear":
        left, top = int(columns * rng.uniform(0.05, 0.28)), int(rng.integers(10, 50))
        right, bottom = columns - left, rows - int(rng.integers(10, 70))
        pixels = np.zeros((rows, columns), np.uint8)
        pixels[top:bottom, left:right] = to_image(echoes((bottom - top, right - left), rng))
        return pixels, np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)
    depth = rng.uniform(100, 200)
    radius = rng.uniform(35, 65) if probe == "curved" else rng.uniform(1, 8)
    half_angle = rng.uniform(0.48, 0.66) if probe == "curved" else rng.uniform(0.6, 0.78)
    mm_per_pixel = (depth + radius * (1 - float(np.cos(half_angle)))) / (rows - 40)
    fan = Fan((rows, columns), mm_per_pixel, radius, depth, half_angle)
    return fan.scan_convert(echoes((400, 192), rng)), fan.outline()
