"""Random changes that another scanner, setting or hand would make."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from models.arrays import Image, Points
from models.geometry import long_axis, short_axis
from models.simulation.screen import with_calipers
from models.window import Window


def moved(
    window: Window,
    rng: Generator,
    *,
    zoom: float,
    shift: float,
    degrees: float,
    stretch: float = 0.07,
    mirror: bool = True,
) -> Window:
    """The window mirrored half the time, and disturbed by these standard deviations (`shift` in window sides)."""
    angle = np.radians(rng.normal(0, degrees))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    scale = np.exp(rng.normal(0, zoom) + rng.normal(0, stretch, 2)) * [rng.choice([-1, 1]) if mirror else 1, 1]
    centre = window.to_source((0.5 + rng.normal(0, shift, 2)) * window.size)
    return replace(window, centre=centre, linear=turn @ np.diag(scale) @ window.linear)


def roughened(scan: Points, rng: Generator) -> Points:
    """A scan outline with the errors that a predicted one has."""
    centre, extent = scan.mean(axis=0), np.ptp(scan, axis=0)
    return np.asarray(centre + (scan - centre) * rng.normal(1, 0.015, 2) + rng.normal(0, 0.005, 2) * extent)


def relit(seen: Image, rng: Generator) -> Image:
    """Gamma, gain, time-gain compensation, a rib's shadow, sharpness and speckle."""
    rows, columns = seen.shape
    grey = (np.maximum(seen, 0) / 255) ** np.float32(np.exp(rng.normal(0, 0.25)))
    gain = rng.normal(0, 0.15) + rng.normal(0, 0.13, (4, 1)) + rng.normal(0, 0.07, (4, 4))
    grey *= cv2.resize(np.exp(gain).astype(np.float32), (columns, rows), interpolation=cv2.INTER_CUBIC)
    if rng.random() < 0.15:
        y, x = np.mgrid[:rows, :columns].astype(np.float32)
        bearing = (x - columns / 2) / (y + 0.3 * rows)
        grey *= 1 - rng.uniform(0.2, 0.7) * np.exp(
            -(((bearing - rng.uniform(-0.6, 0.6)) / rng.uniform(0.03, 0.1)) ** 2)
        )
    if rng.random() < 0.5:
        grey += rng.uniform(-1, 1) * (grey - cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.6, 1.4)))
    if rng.random() < 0.35:
        speckle = rng.standard_normal((int(rows / rng.uniform(1, 1.6)), int(columns / rng.uniform(1, 3))), np.float32)
        grey *= 1 + rng.uniform(0.02, 0.1) * cv2.resize(speckle, (columns, rows))
    return np.asarray(np.clip(grey, 0, 1) * 255, np.float32)


def measured(pixels: Image, lesions: tuple[Points, ...], scan: Points, rng: Generator) -> Image:
    """Calipers drawn on a quarter of frames, healthy or not, and on a lesion only half the time: they give no hint."""
    if rng.random() > 0.25:
        return pixels
    if lesions and rng.random() < 0.5:
        axis = long_axis(lesions[0])
        pairs = np.array([axis, short_axis(lesions[0], axis)]) + rng.normal(0, 3, (2, 2, 2))
    else:
        extent = np.ptp(scan, axis=0)
        centre = scan.min(axis=0) + extent * rng.uniform(0.25, 0.75, 2)
        arm = rng.normal(0, 0.08 * extent[0], 2)
        pairs = centre + np.array([[arm, -arm], [[-arm[1], arm[0]], [arm[1], -arm[0]]]])
    return with_calipers(pixels, pairs[: rng.integers(1, 3)], rng)
