"""The mass network, on a crop: is this a mass, its outline and, guided by that outline, is it malignant."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from torch import Tensor

from models.bundle import Inference, Metadata
from models.data.example import Example
from models.findings import LIVER_MASS
from models.geometry import Circle, depth_inside, enclosing_circle
from models.masks import fill
from models.networks.spec import NetworkSpec
from models.stages.inputs import standardise
from models.training.augment import measured, moved, relit, roughened
from models.training.loop import Sample, Sampler, Schedule
from models.training.losses import mask_loss, score_loss
from models.training.pool import Pool, mixture, pick
from models.training.recipe import Recipe
from models.training.targets import coverage, scores
from models.window import Window


def sampler(data: Path, inference: Inference) -> Sampler:
    pool = Pool(data)
    masses = mixture({pool.mass: 72, pool.benign_mass: 15, pool.pasted_mass: 9, pool.phantom: 4})
    decoys = mixture({pool.healthy_liver: 45, pool.mass: 15, pool.abdomen: 28, pool.kidney: 9, pool.phantom: 3})
    size, d_over_l = inference.network.input_size, inference.settings["d_over_l"]

    def draw(rng: Generator) -> Sample:
        wanted = rng.random() < 0.66
        example = (masses if wanted else decoys)(rng)
        mass = example.masses[-1:] if wanted else ()
        circle = enclosing_circle(mass[0]) if mass else _decoy(example, rng)
        guided = bool(mass) and example.malignant is not None and rng.random() < 0.3
        window = moved(Window.around(circle, d_over_l, size), rng, zoom=0.22, shift=0.055, degrees=12, stretch=0.09)
        scan = example.scan_outline()
        seen = relit(window.sample(measured(example.read(), mass, scan, rng)), rng)
        # A guide is drawn as wrongly as a predicted outline is, and teaches nothing but the class.
        guide = moved(window, rng, zoom=0.08, shift=0.02, degrees=8, mirror=False).mask(mass if guided else ())
        outline = coverage(window, mass)
        return {
            "image": np.stack([standardise(seen, window.mask([roughened(scan, rng)])), guide], dtype=np.float32),
            "maps": np.stack([outline * np.nan if guided else outline]),
            "scores": scores(None if guided else bool(mass), example.malignant if mass else None),
        }

    return draw


def _decoy(example: Example, rng: Generator) -> Circle:
    """A place with no mass that is round and stands out as one would: a kidney, a vessel, a gallbladder."""
    if example.kidney.outline is not None and rng.random() < 0.4:
        return enclosing_circle(example.kidney.outline)
    pixels, scan = example.read(), example.scan_outline()
    diameter = np.ptp(scan[:, 0]) * np.exp(rng.uniform(np.log(0.04), np.log(0.3)))
    step = diameter / 4
    small = np.log(cv2.resize(pixels, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA) + 20.0)
    smooth = cv2.GaussianBlur(small, (0, 0), 1)
    xx, yy, xy = (cv2.Sobel(smooth, -1, *orders) for orders in ((2, 0), (0, 2), (1, 1)))
    roundness = xx * yy - xy * xy  # the Hessian's determinant: high on blobs, and not on edges
    roundness *= fill([(scan if example.liver.outline is None else example.liver.outline) / step], small.shape)
    roundness *= cv2.erode(fill([scan / step], small.shape).astype(np.uint8), np.ones((5, 5)))
    roundness *= (xx > 0) == (rng.random() < 0.75)  # mostly dark ones
    peaks = np.argwhere((roundness > 0) & (roundness == cv2.dilate(roundness, np.ones((5, 5)))))
    places = [(cell[::-1] + 0.5) * step for cell in sorted(peaks, key=lambda cell: -roundness[tuple(cell)])[:3]]
    clear = [at for at in places if all(depth_inside(mass, at) < -0.6 * diameter for mass in example.masses)]
    x, y = pick(clear, rng) if clear else scan[0]
    return Circle(x, y, diameter)


def loss(outputs: dict[str, Tensor], batch: dict[str, Tensor]) -> Tensor:
    return mask_loss(outputs["maps"], batch["maps"]).sum() + 0.5 * score_loss(outputs["scores"], batch["scores"])


RECIPE = Recipe(
    Metadata(name="liver_mass", version="1.0.0", description="Confirms, outlines and characterises a liver mass."),
    Inference(
        network=NetworkSpec(
            backbone="dinov2-small",
            depth=9,
            input_size=(140, 140),
            input_channels=2,
            maps=(LIVER_MASS,),
            scores=(LIVER_MASS, "malignant"),
        ),
        kinds=(LIVER_MASS,),
        settings={
            "d_over_l": 0.6,
            "outline_level": 0.4,
            "report": 0.5,
            "malignancy_slope": 1,
            "malignancy_bias": 0,
            "suspicious": 0.5,
        },
    ),
    Schedule(steps=2400, batch=16, rate=1.5e-3, pretrained_rates=(1e-5, 4e-5)),
    sampler,
    loss,
)
