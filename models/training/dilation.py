"""Real dilated collecting systems grafted into other scanners' kidneys.

Every real case comes from one set. Without these, "another scanner" would be a perfect sign of a normal kidney.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from models.arrays import Image
from models.data.crops import SIDE, Crop, crop_window
from models.data.example import Example, Organ
from models.masks import fill
from models.window import Window

PAD = SIDE // 4


def with_graft(host: Example, donor: Crop, shape: Crop, rng: Generator) -> Example:
    """The host's kidney, cut out with its surroundings, with the donor's tissue round where `shape` has fluid.

    A dilated donor is its own shape. A normal donor gives no label, so that the seam is no sign of disease.
    Half the grafts carry over the donor's light and shade alone, and keep the host's own speckle.
    """
    box = crop_window(host)
    view = Window(box.centre, box.linear, (SIDE + 2 * PAD, SIDE + 2 * PAD))
    canvas = view.sample(host.read())
    under = canvas[PAD:-PAD, PAD:-PAD]
    fluid = fill(shape.fluid(), under.shape)
    away = cv2.distanceTransform((~fluid).astype(np.uint8), cv2.DIST_L2, 3)
    reach = rng.uniform(18, 30)
    patch = _matched(donor.read().astype(np.float32), under, away < reach + 20, rng)
    if rng.random() < 0.5:
        speckle = (under + 8) / (cv2.GaussianBlur(under, (0, 0), 2) + 8)
        patch = cv2.GaussianBlur(patch, (0, 0), 1.5) * speckle
    if donor.hydronephrosis:  # that set's fluid is grey, where most scanners show it black
        patch *= 1 - rng.uniform(0.25, 0.8) * cv2.GaussianBlur(fluid.astype(np.float32), (0, 0), rng.uniform(1.2, 2.5))
    under += np.clip((reach - away) / 14, 0, 1) * (patch - under)
    pixels = np.clip(canvas, 0, 255).astype(np.uint8)
    return replace(
        host,
        read=lambda: pixels,
        scan=view.from_source(host.scan_outline()),
        liver=Organ(),
        kidney=Organ(True, view.from_source(np.asarray(host.kidney.outline))),
        diagnoses=donor.diagnoses(lambda ring: ring + PAD),
        healthy=False,
    )


def _matched(patch: Image, under: Image, near: Image, rng: Generator) -> Image:
    """The patch at the host's brightness, and at a contrast as high as another scanner's may be."""
    steeper = (patch / (patch[near].mean() + 1)) ** np.float32(rng.uniform(1, 2.2))
    return np.asarray(steeper * (under[near].mean() / (steeper[near].mean() + 1e-3)))
