"""Real masses pasted into other livers, so that neither the scanner nor the rest of the liver gives a mass away."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from models.data.example import Example
from models.geometry import depth_inside, enclosing_circle
from models.training.augment import moved
from models.window import Window


def with_pasted(host: Example, donor: Example, rng: Generator) -> Example:
    """The host with the donor's mass, or unchanged when there is no room.

    A healthy donor gives a piece of plain liver and no label, so that the seam is no sign of a mass either.
    """
    liver, pixels = host.liver.outline, host.read()
    if liver is None or donor.liver.outline is None:
        return host
    ring = donor.masses[0] if donor.masses else _middle(donor)
    circle = enclosing_circle(ring)
    zoom = np.ptp(host.scan_outline()[:, 0]) / np.ptp(donor.scan_outline()[:, 0]) * rng.uniform(0.55, 1.1)
    diameter = circle.diameter * zoom
    side = int(diameter * 1.7)
    places = rng.uniform(liver.min(axis=0), liver.max(axis=0), (25, 2)).astype(int)
    for x, y in places:
        left, top = x - side // 2, y - side // 2
        under = pixels[max(top, 0) : top + side, max(left, 0) : left + side]
        clear = all(depth_inside(mass, (x, y)) < -0.8 * diameter for mass in host.masses)
        if side > 24 and under.shape == (side, side) and clear and depth_inside(liver, (x, y)) > 0.55 * diameter:
            break
    else:
        return host

    window = Window.around(circle, 1 / 1.7, (side, side))
    window = moved(window, rng, zoom=0, shift=0, degrees=10, stretch=0.04)
    patch = window.sample(donor.read())
    away = cv2.distanceTransform((~window.mask([ring])).astype(np.uint8), cv2.DIST_L2, 3) / diameter
    rim = (away > 0.05) & (away < 0.25)
    patch *= (np.median(under[rim]) + 1) / (np.median(patch[rim]) + 1)
    share = np.clip((0.25 - away) / 0.2, 0, 1)
    pasted = pixels.copy()
    pasted[top : top + side, left : left + side] = np.clip(share * patch + (1 - share) * under, 0, 255)
    masses = (window.from_source(ring) + np.array([left, top]),) if donor.masses else ()
    return replace(host, read=lambda: pasted, masses=host.masses + masses, malignant=None if masses else host.malignant)


def _middle(donor: Example) -> np.ndarray:
    liver = np.asarray(donor.liver.outline)
    return np.asarray(liver.mean(axis=0) + 0.25 * (liver - liver.mean(axis=0)))
