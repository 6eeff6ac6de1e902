"""A probe that touches nothing: the frame that is stored by accident, on which nothing may be reported."""

import numpy as np

from models.simulation.probes import through_a_probe
from models.simulation.shapes import Field, Image, Ring, noise, ridge


def probe_in_air(rng: np.random.Generator) -> tuple[Image, Ring]:
    """A curved, sector or linear probe's frame, and its scan outline."""
    return through_a_probe(_echoes, rng, (0.6, 0.2, 0.2))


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
