"""The cyst network, on a crop: is this a cyst, its outline, and a heatmap for each end of its calipers."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from models.arrays import Image, Points
from models.bundle import Inference, Metadata
from models.data.cysts import read_hepatic_cysts
from models.data.example import Example
from models.findings import RENAL_CYST
from models.geometry import Circle, enclosing_circle, length, long_axis
from models.networks.spec import NetworkSpec
from models.simulation.shapes import Oval
from models.stages.dark_spots import dark_spots
from models.stages.inputs import STRIDE, standardise
from models.training.augment import measured, moved, relit, roughened
from models.training.loop import Sample, Sampler, Schedule
from models.training.losses import mask_loss, score_loss
from models.training.pasting import with_pasted
from models.training.pool import Pool, mixture, pick, with_cysts
from models.training.recipe import Recipe
from models.training.targets import coverage, scores
from models.window import Window

SIGMA = 0.05
"""A heatmap's spread, as a share of the crop's side."""
SPOTS_A_FRAME = 5
SPOT_SIZES = np.geomspace(0.04, 0.6, 8)
"""The diameters of hard negatives, as shares of the kidney's width or else the scan's."""


def sampler(data: Path, inference: Inference) -> Sampler:
    pool, hepatic = Pool(data), read_hepatic_cysts(data, "train")
    spots: dict[tuple[str, str], list[Circle]] = {}

    def simulated(rng: Generator) -> Example:
        """Half are faded into the tissue that they replace, since most real small cysts are grey."""
        host = pool.outlined_kidney(rng)
        made, share = with_cysts(host, rng), min(rng.uniform(0.55, 1.45), 1)
        pixels = cv2.addWeighted(made.read(), share, host.read(), 1 - share, 0)
        return replace(made, read=lambda: pixels)

    def pasted(rng: Generator) -> Example:
        """A real cyst in a kidney, so that looking real is no sign against one. It is given as a mass: see `sample`."""
        host, donor = pool.outlined_kidney(rng), pick(hepatic, rng)
        return with_pasted(replace(host, liver=host.kidney), replace(donor, masses=donor.cysts), rng)

    source = mixture(
        {
            simulated: 52,
            lambda rng: pick(hepatic, rng): 9 * bool(hepatic),
            pasted: 6 * bool(hepatic),
            pool.phantom_kidney: 3,
            pool.outlined_kidney: 16,
            lambda rng: pick(pool.crops, rng).example(): 7,
            pool.abdomen: 7,
        }
    )

    def draw(rng: Generator) -> Sample:
        example = source(rng)
        if lesions := example.cysts + example.masses:
            return sample(example, pick(lesions, rng), inference, rng)
        key = example.source, example.name
        if key not in spots:
            region = example.scan_outline() if example.kidney.outline is None else example.kidney.outline
            spots[key] = hard_negatives(example, region)
        return sample(example, pick(spots[key], rng), inference, rng) if spots[key] else draw(rng)

    return draw


def hard_negatives(example: Example, region: Points) -> list[Circle]:
    return list(dark_spots(example.read(), region, SPOT_SIZES * np.ptp(region[:, 0])))[:SPOTS_A_FRAME]


def sample(example: Example, subject: Points | Circle, inference: Inference, rng: Generator) -> Sample:
    """The subject is a cyst's outline, its caliper pair, or a circle that holds no cyst.

    An example with masses teaches the score alone: its outline follows the liver set's looser habit.
    """
    size, scan = inference.network.input_size, example.scan_outline()
    circle = subject if isinstance(subject, Circle) else enclosing_circle(subject)
    window = Window.around(circle, 1 / (1 + 2 * inference.settings["margin"]), size)
    window = moved(window, rng, zoom=0.14, shift=0.04, degrees=10, stretch=0.08)
    outlined = () if isinstance(subject, Circle) or len(subject) == 2 else (subject,)
    marked = outlined or (Oval(circle.x, circle.y, circle.diameter, 0.8 * circle.diameter, rng.normal()).ring(16),)
    seen = relit(window.sample(measured(example.read(), marked, scan, rng)), rng)
    maps = np.full((3, size[1] // STRIDE, size[0] // STRIDE), np.nan, np.float32)
    if not isinstance(subject, Circle) and not example.masses:
        pair = long_axis(window.from_source(subject))
        use_outline = outlined and inference.settings["outlines"]
        maps[0] = coverage(window, outlined) if use_outline else _bounds_of_outline(pair, window)
        maps[1:] = np.exp(-0.5 * (_distances(pair, window) / (SIGMA * size[0])) ** 2)
    return {
        "image": standardise(seen, window.mask([roughened(scan, rng)]))[None],
        "maps": maps,
        "scores": scores(not isinstance(subject, Circle)),
    }


def _distances(points: Points, window: Window) -> Image:
    """From each of the window's points to the centre of each cell."""
    y, x = (np.mgrid[: window.size[1] // STRIDE, : window.size[0] // STRIDE] + 0.5) * STRIDE
    return np.asarray(np.hypot(x - points[:, :1, None], y - points[:, 1:, None]))


def _bounds_of_outline(pair: Points, window: Window) -> Image:
    """What calipers say of a cyst: it fills a slim ellipse between them, and stays within their circle."""
    first, second, middle = _distances(np.array([*pair, pair.mean(axis=0)]), window) / length(pair)
    return np.select([middle > 0.5, first + second < 1.15], [0, 1], np.nan)


def loss(outputs: dict[str, Tensor], batch: dict[str, Tensor]) -> Tensor:
    outline, ends = outputs["maps"].split([1, 2], dim=1)
    true_outline, true_ends = batch["maps"].split([1, 2], dim=1)
    heat = functional.binary_cross_entropy_with_logits(ends, true_ends.nan_to_num(), (~true_ends.isnan()).float())
    return mask_loss(outline, true_outline).sum() + 40 * heat + score_loss(outputs["scores"], batch["scores"])


RECIPE = Recipe(
    Metadata(name="renal_cyst", version="1.0.0", description="Confirms a renal cyst, outlines it and places calipers."),
    Inference(
        network=NetworkSpec(
            backbone="resnet18",
            depth=3,
            input_size=(96, 96),
            maps=(RENAL_CYST, "left_end", "right_end"),
            scores=(RENAL_CYST,),
        ),
        kinds=(RENAL_CYST,),
        settings={"margin": 0.2, "outlines": 1, "tolerance": 0.05, "frame_share": 0.2, "report": 0.8},
    ),
    Schedule(steps=2400, batch=16, rate=2e-3, pretrained_rates=(8e-4, 1e-3)),
    sampler,
    loss,
)
