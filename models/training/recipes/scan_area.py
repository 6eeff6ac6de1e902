"""The scan area network: the fan, with or without a scanner's screen round it."""

from pathlib import Path

import numpy as np
from numpy.random import Generator
from torch import Tensor

from models.bundle import Inference, Metadata
from models.networks.spec import PyramidSpec
from models.simulation.screen import in_screen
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
        {pool.liver: 64, pool.kidney: 9, pool.abdomen: 9, pool.other_anatomy: 9, pool.phantom: 5, pool.air: 4}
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
        seen = relit(seen, rng) if rng.random() < 0.6 else seen
        return {"image": scan_input(seen), "maps": np.stack([coverage(window, [scan])])}

    return draw


def loss(outputs: dict[str, Tensor], batch: dict[str, Tensor]) -> Tensor:
    return mask_loss(outputs["maps"], batch["maps"]).sum()


RECIPE = Recipe(
    Metadata(name="scan_area", version="1.0.0", description="Outlines the scan area inside a scanner's screen."),
    Inference(
        network=PyramidSpec(backbone="resnet18", depth=3, input_size=(160, 128), maps=("scan",), width=32),
        settings={"margin": 0.08},
    ),
    Schedule(steps=1500, batch=12, rate=2e-3, pretrained_rates=(1e-3, 1e-3)),
    sampler,
    loss,
)
