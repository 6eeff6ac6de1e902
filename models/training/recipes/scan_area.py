"""The scan area network: the fan, with or without a scanner's screen round it."""

from pathlib import Path

import numpy as np
from numpy.random import Generator
from torch import Tensor

from models.bundle import Inference, Metadata
from models.networks.spec import NetworkSpec
from models.simulation.screen import in_screen
from models.stages.inputs import STRIDE
from models.stages.scan_area import scan_input
from models.training.augment import moved, relit
from models.training.loop import Sample, Sampler, Schedule
from models.training.losses import mask_loss
from models.training.pool import Pool, mixture
from models.training.recipe import Recipe
from models.training.targets import coverage
from models.window import Window


def sampler(data: Path, inference: Inference) -> Sampler:
    pool = Pool(data)
    source = mixture(
        {
            pool.liver: 76,
            pool.kidney: 6,
            pool.abdomen: 6,
            pool.other_anatomy: 5,
            pool.phantom: 4,
            pool.elsewhere: 3,
            pool.air: 2,
        }
    )

    def draw(rng: Generator) -> Sample:
        example = source(rng)
        pixels, scan = example.read(), example.scan_outline()
        if rng.random() < 0.55:
            pixels, offset = in_screen(pixels, scan, rng)
            scan = scan + offset
        size = inference.network.input_size
        if rng.random() < 0.5:
            window = moved(Window.whole(pixels, size), rng, zoom=0.08, shift=0.03, degrees=1)
        else:
            window = moved(
                Window.about(scan, inference.settings["margin"], size), rng, zoom=0.03, shift=0.015, degrees=1
            )
        seen = window.sample(pixels)
        label = coverage(window, [scan])
        if example.scan is None:  # the hull of what is lit lacks the fan's dark parts, so black beside it is unknown
            beside = coverage(window, [scan + 0.3 * (scan - [scan[:, 0].mean(), scan[:, 1].min()])]) > label
            label[beside & (seen[2::STRIDE, 2::STRIDE] < 50)] = np.nan
        seen = relit(seen, rng) if rng.random() < 0.4 else seen
        return {"image": scan_input(seen), "maps": label[None]}

    return draw


def loss(outputs: dict[str, Tensor], batch: dict[str, Tensor]) -> Tensor:
    return mask_loss(outputs["maps"], batch["maps"]).sum()


RECIPE = Recipe(
    Metadata(name="scan_area", version="1.0.0", description="Outlines the scan area inside a scanner's screen."),
    Inference(
        network=NetworkSpec(backbone="resnet10", depth=3, input_size=(160, 128), maps=("scan",), width=32),
        settings={"margin": 0.08},
    ),
    Schedule(steps=3200, batch=12, rate=2e-3, pretrained_rates=(1e-3, 1e-3)),
    sampler,
    loss,
)
