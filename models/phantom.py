"""Simulated abdominal scans whose true sizes are known, for the demo, for tests and for the training mix."""

from dataclasses import dataclass, replace

import numpy as np

from models.errors import ModelError
from models.simulation.abdomen import Abdomen
from models.simulation.cysts import draw_cyst, place_cyst
from models.simulation.fan import Fan
from models.simulation.shapes import Image, Oval, Ring, clearance, inside, ridge

SHAPE = (600, 800)
MASS_MM = (3.0, 80.0)
KIDNEY_MM = (60.0, 135.0)
CYST_MM = (3.0, 80.0)
_TRIES = 400


@dataclass(frozen=True)
class Phantom:
    """A picture with square pixels and the truth about it. Outlines are corner-based `[x, y]` pixels."""

    pixels: Image
    mm_per_pixel: float
    scan_outline: Ring
    liver_outline: Ring | None = None
    mass_outline: Ring | None = None
    mass_mm: tuple[float, float] | None = None
    kidney_outline: Ring | None = None
    kidney_mm: float | None = None
    cyst_outlines: tuple[Ring, ...] = ()
    cysts_mm: tuple[float, ...] = ()


def liver_phantom(seed: int, mass_mm: tuple[float, float] | None = None) -> Phantom:
    """A liver, with an elliptical mass of exactly the `(long, short)` axes if they are given."""
    if mass_mm and not MASS_MM[0] <= mass_mm[1] <= mass_mm[0] <= MASS_MM[1]:
        raise ModelError(f"A phantom's mass needs a long and then a short axis of {MASS_MM[0]:g} to {MASS_MM[1]:g} mm.")
    rng = np.random.default_rng(seed)
    fan = _fan(rng)
    body = Abdomen(fan, rng)
    side = int(rng.choice([-1, 1], p=[0.8, 0.2]))  # of the diaphragm; by convention the head is on the left
    bottom = max(fan.depth * rng.uniform(0.72, 0.9), 50 + (mass_mm[0] if mass_mm else 0))
    tilt = side * rng.uniform(0.35, 0.85)
    liver = Oval(-side * rng.uniform(-8, 10), 0, rng.uniform(185, 220), rng.uniform(128, 150), tilt).rippled(rng, 0.04)
    liver = replace(liver, y=bottom - liver.ring()[:, 1].max())
    distance = liver.distance(body.x, body.y)
    body.paint_liver(distance, diaphragm=inside(-side * body.x - rng.uniform(-5, 20), 14.0))
    outline = body.outline(distance)
    mass = _place_mass(mass_mm, fan, outline, rng) if mass_mm else None
    _paint_vessels(body, outline, int(rng.integers(3, 8)), mass)
    body.paint_wall()
    if mass is None:
        return Phantom(body.picture(), fan.mm_per_pixel, fan.outline(), outline)
    edge = mass.distance(body.x, body.y)
    echo = rng.uniform(6, 10) if rng.random() < 0.5 else rng.uniform(-12, -7)
    contrast = (echo + rng.uniform(0.6, 1.4) * body.noise(11, 8)) * inside(edge, rng.uniform(0.7, 1.2))
    behind = np.cumsum(inside(edge, 2.0), axis=0) * inside(-edge, 1.0) * ridge(edge, 45.0)
    pixels = body.picture(contrast + rng.uniform(0, 2) * behind / behind.max())
    return Phantom(pixels, fan.mm_per_pixel, fan.outline(), outline, fan.to_pixels(mass.ring(128)), mass_mm)


def kidney_phantom(seed: int, length_mm: float = 105.0, cysts_mm: tuple[float, ...] = ()) -> Phantom:
    """A kidney in long axis under a wedge of liver. Its longest chord, and each cyst's, is exactly the size given."""
    if not KIDNEY_MM[0] <= length_mm <= KIDNEY_MM[1]:
        raise ModelError(f"A phantom's kidney must be {KIDNEY_MM[0]:g} to {KIDNEY_MM[1]:g} mm long.")
    if not all(CYST_MM[0] <= size <= CYST_MM[1] for size in cysts_mm):
        raise ModelError(f"A phantom's cysts must be {CYST_MM[0]:g} to {CYST_MM[1]:g} mm long.")
    rng = np.random.default_rng(seed)
    fan = _fan(rng)
    body = Abdomen(fan, rng)
    side = int(rng.choice([-1, 1], p=[0.8, 0.2]))  # of the liver and the upper pole
    width, tilt = length_mm * rng.uniform(0.39, 0.47), side * rng.uniform(0.05, 0.4)
    kidney = Oval(rng.uniform(-6, 6), rng.uniform(62, 78), length_mm, width, tilt).rippled(rng, 0.045)
    while clearance(fan.to_pixels(kidney.ring()), fan.outline()) < 25 and kidney.y < 0.65 * fan.depth:
        kidney = replace(kidney, x=0.8 * kidney.x, y=kidney.y + 3)
    lobe = Oval(side * rng.uniform(25, 40), kidney.y - 38, 190, rng.uniform(85, 105), side * rng.uniform(0.6, 0.8))
    distance = np.maximum(lobe.distance(body.x, body.y), 2 - kidney.distance(body.x, body.y))
    body.paint_liver(distance, diaphragm=inside(55 - side * body.x, 8.0))
    liver = body.outline(distance)
    _paint_vessels(body, liver, int(rng.integers(0, 3)), None)
    body.paint_kidney(kidney)
    body.paint_wall()
    pixels, outline = body.picture(), fan.to_pixels(kidney.ring())
    cysts: list[Ring] = []
    for size in cysts_mm:
        cyst = place_cyst(size / fan.mm_per_pixel, pixels, outline, fan.outline(), cysts, rng, _TRIES)
        if cyst is None:
            raise ModelError("These cysts do not fit in the phantom's kidney: ask for fewer or smaller ones.")
        draw_cyst(pixels, cyst, fan.apex, fan.mm_per_pixel, rng)
        cysts.append(cyst.ring())
    return Phantom(
        pixels,
        fan.mm_per_pixel,
        fan.outline(),
        liver,
        kidney_outline=outline,
        kidney_mm=length_mm,
        cyst_outlines=tuple(cysts),
        cysts_mm=tuple(cysts_mm),
    )


def _fan(rng: np.random.Generator) -> Fan:
    """A fan that fills the picture's height, and is as wide as the picture allows."""
    mm_per_pixel, radius = round(rng.uniform(0.27, 0.33), 3), rng.uniform(42, 62)
    depth = (SHAPE[0] - 40) * mm_per_pixel - 0.19 * radius
    widest = float(np.arcsin((SHAPE[1] / 2 - 8) * mm_per_pixel / (radius + depth)))
    return Fan(SHAPE, mm_per_pixel, radius, depth, widest * rng.uniform(0.92, 1))


def _place_mass(axes: tuple[float, float], fan: Fan, liver: Ring, rng: np.random.Generator) -> Oval:
    for _ in range(_TRIES):
        y = rng.uniform(30, 0.7 * fan.depth)
        mass = Oval(rng.uniform(-0.3, 0.3) * (y + fan.probe_radius), y, *axes, rng.normal(0, 0.7))
        if clearance(fan.to_pixels(mass.ring(32)), liver) * fan.mm_per_pixel > 5:
            return mass
    raise ModelError("This mass does not fit in the phantom's liver: ask for a smaller one.")


def _paint_vessels(body: Abdomen, liver: Ring, count: int, mass: Oval | None) -> None:
    """Portal branches, which have bright walls, and hepatic veins, which don't. None touches the mass."""
    rng = body.rng
    for _ in range(_TRIES // 4):
        if count == 0:
            return
        y, calibre = rng.uniform(35, 125), rng.uniform(1.5, 6.0)
        vessel = Oval(rng.uniform(-65, 65), y, calibre * rng.uniform(1.8, 7), calibre, rng.normal(0, 0.7))
        ring = vessel.ring(16)
        if clearance(body.fan.to_pixels(ring), liver) > 15 and (mass is None or mass.distance(*ring.T).min() > 7):
            body.paint_vessel(vessel, bend=rng.uniform(-0.012, 0.012), wall=rng.uniform(3, 16))
            count -= 1
