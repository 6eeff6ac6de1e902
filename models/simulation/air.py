"""A probe that touches nothing: the frame that is stored by accident, on which nothing may be reported."""

import numpy as np

from models.simulation.fan import Fan
from models.simulation.shapes import Field, Image, Ring, noise, ridge, to_image


def probe_in_air(rng: np.random.Generator) -> tuple[Image, Ring]:
    """A curved, sector or linear probe's frame, and its scan outline."""
    rows = int(rng.integers(420, 640))
    columns = int(rows * rng.uniform(1.2, 1.45))
    probe = rng.choice(["curved", "sector", "linear"], p=[0.6, 0.2, 0.2])
    if probe == "linear":
        left, top = int(columns * rng.uniform(0.05, 0.28)), int(rng.integers(10, 50))
        right, bottom = columns - left, rows - int(rng.integers(10, 70))
        pixels = np.zeros((rows, columns), np.uint8)
        pixels[top:bottom, left:right] = to_image(_echoes((bottom - top, right - left), rng))
        return pixels, np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float)
    depth = rng.uniform(100, 200)
    radius = rng.uniform(35, 65) if probe == "curved" else rng.uniform(1, 8)
    half_angle = rng.uniform(0.48, 0.66) if probe == "curved" else rng.uniform(0.6, 0.78)
    mm_per_pixel = (depth + radius * (1 - float(np.cos(half_angle)))) / (rows - 40)
    fan = Fan((rows, columns), mm_per_pixel, radius, depth, half_angle)
    return fan.scan_convert(_echoes((400, 192), rng)), fan.outline()


def _echoes(shape: tuple[int, int], rng: np.random.Generator) -> Field:
    """Grey by depth and scan line: the lens ringing, smears of gel, then the noise that the gain brings up."""
    depth = np.linspace(0, 1, shape[0], dtype=np.float32)[:, None]
    period, reach = rng.uniform(0.012, 0.035), rng.uniform(0.025, 0.11)
    phase = depth / period + rng.uniform(0, 0.06) * noise(rng, shape, 60, 50)
    bands = (0.5 + 0.5 * np.cos(2 * np.pi * phase)) ** rng.uniform(1, 4) * (1 + 0.25 * noise(rng, shape, 5, 400))
    speckle = noise(rng, shape, 1.5, 2)
    ringing = rng.uniform(90, 255) * np.exp(-depth / reach) * (0.15 + bands) * (1 + 0.06 * speckle)
    gel = max(rng.uniform(-40, 50), 0) * np.maximum(noise(rng, shape, 200, 25), 0) * ridge(depth, 2 * reach)
    floor = max(rng.uniform(-25, 50), 0) * depth ** rng.uniform(0.5, 3) + max(rng.uniform(-6, 10), 0)
    grey: Field = ringing + (gel + floor) * (1 + 0.3 * speckle)
    return grey
