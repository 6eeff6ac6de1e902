"""Rough likenesses of scans that no image set here has, which teach the view check to pass them over."""

import numpy as np

from models.simulation.probes import through_a_probe
from models.simulation.shapes import Field, Image, Oval, Ring, inside, mix, noise, ridge


def scan_of_elsewhere(rng: np.random.Generator) -> tuple[Image, Ring]:
    """Chambers as in a heart or a pelvis, layers as in a neck or a limb, or a test object's wires in plain gel."""
    kind = rng.random()
    if kind < 0.6:
        return through_a_probe(_chambers, rng, (0.25, 0.75, 0))
    if kind < 0.8:
        return through_a_probe(_layers, rng, (0.15, 0.05, 0.8))
    return through_a_probe(_test_object, rng, (0.55, 0.25, 0.2))


def _chambers(shape: tuple[int, int], rng: np.random.Generator) -> Field:
    x, y = _grid(shape, rng, wobble=0.025)
    grey = rng.uniform(15, 80) * np.exp(0.45 * noise(rng, shape, 50, 40)) + rng.uniform(0, 110) * ridge(y, 0.12)
    sizes = rng.uniform(0.25, 0.7, rng.integers(1, 5))
    rooms = [
        Oval(rng.uniform(0.2, 0.8), rng.uniform(0.25, 0.8), size, size * rng.uniform(0.45, 0.9), rng.uniform(0, 3))
        for size in sizes
    ]
    for room in rooms:
        distance, wall = room.distance(x, y), rng.uniform(0.015, 0.07)
        patchy = np.exp(0.5 * noise(rng, shape, 60, 35))
        grey = mix(grey, rng.uniform(50, 130) * patchy, inside(distance - wall, 0.012))
        grey += rng.uniform(0, 130) * ridge(distance - wall, 0.018) * inside(room.y - y, 0.1) * patchy
        grey = mix(grey, rng.uniform(2, 35) * patchy, inside(distance, 0.012))
    return _speckled(grey, rng, rng.uniform(0.15, 0.4))


def _layers(shape: tuple[int, int], rng: np.random.Generator) -> Field:
    x, y = _grid(shape, rng, wobble=0.04)
    grey = rng.uniform(40, 100) * np.exp(0.25 * noise(rng, shape, 5, 45)) * np.exp(-rng.uniform(0, 1.5) * y)
    for depth in rng.uniform(0, 0.9, rng.integers(3, 9)):
        grey *= 1 + rng.uniform(-0.6, 1.3) * ridge(
            y - depth - rng.normal(0, 0.15) * (x - 0.5), rng.uniform(0.006, 0.07)
        )
    for size in rng.uniform(0.1, 0.6, rng.integers(3)):
        lump = Oval(rng.uniform(0.2, 0.8), rng.uniform(0.25, 0.6), size, size * rng.uniform(0.5, 0.9))
        grey = mix(grey, rng.uniform(3, 110), inside(lump.distance(x, y), 0.008))
    return _speckled(grey, rng, rng.uniform(0.1, 0.3))


def _test_object(shape: tuple[int, int], rng: np.random.Generator) -> Field:
    x, y = _grid(shape, rng, wobble=0)
    grey = rng.uniform(40, 140) * np.exp(-rng.uniform(0, 1.5) * y) + 120 * ridge(y, 0.015)
    for size in rng.uniform(0.05, 0.2, rng.integers(4)):
        target = Oval(rng.uniform(0.15, 0.85), rng.uniform(0.2, 0.8), size, size)
        grey = mix(grey, grey * rng.choice([0.1, 0.5, 1.6]), inside(target.distance(x, y), 0.006))
    for step in rng.permutation([[0, 0.09], [0.12, 0], [0.03, 0.02]])[: rng.integers(1, 4)]:
        for across, down in rng.uniform(0.1, 0.6, 2) + np.arange(rng.integers(4, 10))[:, None] * step:
            grey += 170 * ridge(x - across, 0.016) * ridge(y - down, 0.005)
    return _speckled(grey, rng, rng.uniform(0.12, 0.3))


def _grid(shape: tuple[int, int], rng: np.random.Generator, wobble: float) -> tuple[Field, Field]:
    """Each sample's place across and down, from 0 to 1, bent a little."""
    y, x = np.indices(shape, np.float32)
    return x / shape[1] + wobble * noise(rng, shape, 70, 50), y / shape[0] + wobble * noise(rng, shape, 70, 50)


def _speckled(grey: Field, rng: np.random.Generator, strength: float) -> Field:
    speckled: Field = grey * (1 + strength * noise(rng, grey.shape, rng.uniform(1.5, 4), rng.uniform(1.5, 5)))
    return speckled
