"""Simple cysts drawn into a finished kidney frame, since no open set of real ones exists."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from models import geometry
from models.simulation.shapes import (
    Field,
    Image,
    Oval,
    Ring,
    clearance,
    inside,
    mix,
    noise,
    ridge,
    to_image,
)

KIDNEY_MM = 105.0
SIZE_MM = (5.0, 80.0)
_DARKEST_TISSUE = 28  # a cyst in a shadow cannot be seen, so its outline would teach a network to guess


def add_cysts(
    pixels: Image, kidney_outline: Ring, scan_outline: Ring, rng: np.random.Generator, count: int = 1
) -> tuple[Image, list[Ring]]:
    """A copy of the frame with up to `count` cysts, and their outlines. The kidney's length sets the scale."""
    pixels = pixels.copy()
    mm_per_pixel = KIDNEY_MM / geometry.length(geometry.long_axis(kidney_outline))
    apex = _apex(scan_outline)
    rings: list[Ring] = []
    for _ in range(count):
        size_mm = SIZE_MM[0] * (SIZE_MM[1] / SIZE_MM[0]) ** rng.beta(1.5, 1.9)
        cyst = place_cyst(size_mm / mm_per_pixel, pixels, kidney_outline, scan_outline, rings, rng, tries=20)
        if cyst is not None:
            draw_cyst(pixels, cyst, apex, mm_per_pixel, rng)
            rings.append(cyst.ring())
    return pixels, rings


def place_cyst(
    length: float,
    pixels: Image,
    kidney: Ring,
    scan: Ring,
    others: Sequence[Ring],
    rng: np.random.Generator,
    tries: int,
) -> Oval | None:
    """A cyst whose longest chord is `length` pixels, in the cortex or bulging from it, if a place can be found."""
    shape = Oval(0, 0, length, length * rng.uniform(0.68, 0.97), rng.normal(0, 0.65)).rippled(rng, 0.035)
    middle, cortex = kidney.mean(axis=0), 0.14 * geometry.length(geometry.long_axis(kidney))
    for _ in range(tries):
        corner = int(rng.integers(len(kidney)))
        capsule = mix(kidney[corner], kidney[corner - 1], rng.random(1))
        inwards = (middle - capsule) / np.linalg.norm(middle - capsule)
        exophytic = length > 2 * cortex or rng.random() < 0.35
        sunk = length * rng.uniform(-0.3, 0.2) if exophytic else length * 0.4 + rng.random() * max(cortex - length, 0)
        x, y = (capsule + inwards * sunk).tolist()
        cyst = replace(shape, x=x, y=y)
        rim = replace(cyst, long=cyst.long + 8, short=cyst.short + 8).ring(32)
        if rim.min() < 0 or (rim >= pixels.shape[::-1]).any() or clearance(rim, scan) < 0:
            continue
        if any(cyst.distance(*other.T).min() < 4 or clearance(np.array([[x, y]]), other) > 0 for other in others):
            continue
        if np.quantile(pixels[rim[:, 1].astype(int), rim[:, 0].astype(int)], 0.2) >= _DARKEST_TISSUE:
            return cyst
    return None


def draw_cyst(
    pixels: Image, cyst: Oval, apex: tuple[float, float], mm_per_pixel: float, rng: np.random.Generator
) -> None:
    """Draw the cyst into `pixels`, as a probe whose beams spread from `apex` would show it."""
    _enhance_behind(pixels, cyst, apex, mm_per_pixel, rng)
    window, x, y = _window(pixels, cyst.ring(), margin=12)
    tissue = pixels[window].astype(np.float32)
    down, across = _grain(tissue)
    distance = cyst.distance(x, y)
    beam = np.array([cyst.x - apex[0], cyst.y - apex[1]])
    beam_x, beam_y = (beam / np.linalg.norm(beam)).tolist()
    along = (x - cyst.x) * beam_x + (y - cyst.y) * beam_y
    facing = along / np.sqrt((x - cyst.x) ** 2 + (y - cyst.y) ** 2 + 1)  # -1 at the near wall and 1 at the far one
    square_on = facing * facing
    level = float(np.median(tissue))
    speckle = 0.8 * noise(rng, tissue.shape, 1.7 * down, 2 * across) + 0.3 * noise(rng, tissue.shape, 1, 1.5)

    # Resolution is finer along the beam than across it, so the side walls are the least distinct.
    softness = np.minimum(across + (0.8 * down - across) * square_on, 0.1 * float(cyst.short))
    softness *= rng.uniform(0.8, 1.4)
    distance = distance + softness * (0.25 * speckle + 0.2 * noise(rng, tissue.shape, 8, 9))
    wall = np.where(facing > 0, np.float32(rng.uniform(0.35, 1.1)), np.float32(rng.uniform(0.1, 0.6))) * (
        0.12 + square_on**2
    )
    wall *= np.maximum(1 + 0.3 * speckle + 0.35 * noise(rng, tissue.shape, 14, 14), 0)
    tissue += min(level, 70) * wall * ridge(distance - 1.3 * down, down * rng.uniform(1.1, 2))

    # Reverberation hazes the near side, and the slice's thickness fills a small cyst in.
    partial_volume = 0.25 * float(np.exp(-cyst.short * mm_per_pixel / 8))
    haze = rng.uniform(0, 0.35) * inside(along + 0.2 * float(cyst.short), 0.25 * float(cyst.short))
    share = rng.uniform(0.03, 0.26) + partial_volume + haze + 0.08 * ridge(distance, 3 * softness)
    texture = 1 + rng.uniform(0.1, 0.24) * speckle + 0.12 * noise(rng, tissue.shape, 9, 22)
    fluid = np.minimum(min(level, 120) * share, 0.6 * cv2.blur(tissue, (21, 21))) * texture + 1.5 + 0.7 * speckle
    pixels[window] = to_image(mix(tissue, fluid, inside(distance, softness)))


def _enhance_behind(
    pixels: Image, cyst: Oval, apex: tuple[float, float], mm_per_pixel: float, rng: np.random.Generator
) -> None:
    """Fluid attenuates less than tissue, so what lies behind is brighter, between two refraction shadows."""
    ring = cyst.ring() - apex
    bearing = np.arctan2(ring[:, 0], ring[:, 1])
    centre, half = float(bearing.max() + bearing.min()) / 2, float(np.ptp(bearing)) / 2
    start, fade = float(np.hypot(cyst.x - apex[0], cyst.y - apex[1])), rng.uniform(12, 30) / mm_per_pixel + cyst.long
    turns = centre + (1.4 * half + 6 / start) * np.array([-1, 0, 1])
    wedge = np.concatenate([np.column_stack([np.sin(turns), np.cos(turns)]) * r for r in (start, start + 2.2 * fade)])
    window, x, y = _window(pixels, wedge + apex, margin=4)
    step = 2 if cyst.long < 80 else 4  # the gain is smooth, and its full grid would take most of the time
    x, y = (np.linspace(a.min() + (step - 1) / 2, a.max() - (step - 1) / 2, a.size // step) for a in (x, y))
    x, y = (x[None, :] - apex[0]).astype(np.float32), (y[:, None] - apex[1]).astype(np.float32)
    past, off = np.sqrt(x * x + y * y) - start, np.abs(np.arctan2(x, y) - centre) / half
    blur = 0.16 + 2 / (half * start)
    strength = rng.uniform(0.4, 1.25) * min(0.5 + cyst.long * mm_per_pixel / 40, 1.0)
    shadow = max(rng.uniform(-0.15, 0.3), 0) * ridge(off - 1.03, 0.6 * blur)
    gain = (strength * inside(off - 0.82, blur) - shadow) * ridge(past, float(fade))
    gain *= 1 + 0.5 * ridge(past - 0.5 * float(cyst.short), 3 / mm_per_pixel) + 0.15 * noise(rng, gain.shape, 8, 5)
    gain *= np.clip(past / (0.3 * cyst.short), 0, 1)
    tissue = pixels[window].astype(np.float32)
    spread = cv2.resize(gain, tissue.shape[::-1])
    # Compression adds the same step to every grey, but for the black outside the scan and the approach to white.
    pixels[window] = to_image(tissue + spread * np.minimum(1.3 * tissue, 35 + 0.6 * tissue) * (1 - tissue / 255))


def _window(pixels: Image, ring: Ring, margin: int) -> tuple[tuple[slice, slice], Field, Field]:
    """The part of the frame round a ring, with its pixel centres' x (a row) and y (a column)."""
    left, top = np.maximum(ring.min(axis=0) - margin, 0).astype(int)
    right, bottom = np.minimum(ring.max(axis=0) + margin, pixels.shape[::-1]).astype(int)
    x, y = np.arange(left, right, dtype=np.float32) + 0.5, np.arange(top, bottom, dtype=np.float32) + 0.5
    return (slice(top, bottom), slice(left, right)), x[None, :], y[:, None]


def _grain(tissue: Field) -> tuple[float, float]:
    """The size in pixels of the frame's own speckle, down and across."""
    detail = tissue - cv2.blur(tissue, (11, 11))
    down, across = (float(detail.std() / (np.diff(detail, axis=axis).std() + 1e-3)) for axis in (0, 1))
    return min(max(down, 1.0), 2.5), min(max(across, 1.5), 4.0)


def _apex(scan: Ring) -> tuple[float, float]:
    """Where the beams spread from, judged by the probe's face: a rough outline often lacks the fan's dark sides."""
    top = scan[:, 1].min()
    face = scan[scan[:, 1] <= top + 0.08 * np.ptp(scan[:, 1]), 0]
    return float(face.min() + face.max()) / 2, float(top - max(0.75 * np.ptp(face), 0.2 * np.ptp(scan[:, 1])))
