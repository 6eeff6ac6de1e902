"""The frame network: which organs are in view, their outlines, and where lesions may be."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from torch import Tensor

from models.arrays import Image
from models.bundle import Inference, Metadata
from models.data.example import Example, Organ
from models.data.sets import KIDNEY_NORMAL
from models.findings import KIDNEY, LIVER, LIVER_MASS, RENAL_CYST
from models.networks.spec import NetworkSpec
from models.stages.inputs import standardise
from models.training.augment import measured, moved, relit, roughened
from models.training.loop import Sample, Sampler, Schedule
from models.training.losses import box_loss, mask_loss, score_loss
from models.training.pool import Pool, mixture
from models.training.recipe import Recipe
from models.training.targets import boxes, coverage, scores
from models.window import Window

MASKS = (LIVER, KIDNEY, LIVER_MASS, RENAL_CYST)


def sampler(data: Path, inference: Inference) -> Sampler:
    pool = Pool(data)
    source = mixture(
        {
            pool.mass: 37,
            pool.benign_mass: 5,
            pool.pasted_mass: 8,
            pool.healthy_liver: 9,
            pool.outlined_kidney: 9,
            pool.kidney_with_cysts: 8,
            pool.kidney: 3,
            pool.inset_kidney: 5,
            pool.abdomen: 10,
            pool.other_anatomy: 5,
            pool.phantom: 4,
            pool.elsewhere: 5,
            pool.air: 1,
        }
    )

    def draw(rng: Generator) -> Sample:
        example = source(rng)
        scan, lesions = example.scan_outline(), example.masses + example.cysts
        window = Window.fitting(scan, inference.network.input_size)
        squeeze = rng.uniform(0.72, 1) if example.source == KIDNEY_NORMAL and rng.random() < 0.3 else 1
        window = replace(window, linear=window.linear @ np.diag([squeeze, 1]) * np.exp(abs(rng.normal(0, 0.08))))
        window = moved(window, rng, zoom=0.1, shift=0.04, degrees=7)
        seen = relit(window.sample(measured(example.read(), lesions, scan, rng)), rng)
        return {
            "image": standardise(seen, window.mask([roughened(scan, rng)]))[None],
            "masks": _masks(example, window, coverage(window, [scan])),
            "boxes": boxes(window, lesions, inference.settings["d_over_l"]),
            "scores": scores(example.liver.in_view, example.kidney.in_view, bool(example.masses), example.malignant),
        }

    return draw


def _masks(example: Example, window: Window, scan: Image) -> Image:
    def organ(this: Organ, other: Organ) -> Image:
        if this.outline is not None or this.in_view is False:
            return coverage(window, [] if this.outline is None else [this.outline])
        elsewhere = (scan == 0) | (coverage(window, [] if other.outline is None else [other.outline]) == 1)
        core = coverage(window, [] if this.core is None else [this.core]) == 1
        return np.select([elsewhere, core], [0, 1], np.nan).astype(np.float32)

    liver, kidney = organ(example.liver, example.kidney), organ(example.kidney, example.liver)
    masses, cysts = coverage(window, example.masses), coverage(window, example.cysts)
    kidney[(cysts > 0) & (kidney < 1)] = 0
    return np.stack([np.where(masses == 1, masses, liver), kidney, masses, cysts])


def loss(outputs: dict[str, Tensor], batch: dict[str, Tensor]) -> Tensor:
    masks, box = outputs["maps"].split([len(MASKS), 3], dim=1)
    each = mask_loss(masks, batch["masks"])
    overlap = each.sum() + each[MASKS.index(LIVER_MASS)]  # masses count twice
    return overlap + 0.5 * box_loss(box, batch["boxes"]) + 0.3 * score_loss(outputs["scores"], batch["scores"])


RECIPE = Recipe(
    Metadata(name="frame", version="1.0.0", description="Checks the view, outlines liver and kidney, detects lesions."),
    Inference(
        network=NetworkSpec(
            backbone="dinov2-small",
            depth=9,
            input_size=(280, 224),
            maps=(*MASKS, "box_x", "box_y", "box_side"),
            scores=(LIVER, KIDNEY, LIVER_MASS, "malignant"),
        ),
        kinds=(LIVER, KIDNEY),
        settings={"d_over_l": 0.9, "liver_view": 0.9, "kidney_view": 0.7, "candidate": 0.1},
    ),
    Schedule(steps=3500, batch=8, rate=1.5e-3, pretrained_rates=(1e-5, 4e-5)),
    sampler,
    loss,
)
