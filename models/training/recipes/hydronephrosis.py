"""The URI-CADS network, on a kidney's crop. Of its classes, only hydronephrosis has real labels to train on."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from torch import Tensor

from models.arrays import Image, Points
from models.bundle import Inference, Metadata
from models.data.crops import MARGIN, SIDE, set_into
from models.data.example import Example, Organ
from models.findings import HYDRONEPHROSIS
from models.geometry import area
from models.networks.spec import CLASSES, HEALTHY, LOCAL_CLASSES, REGION_MAPS, DiagnosisSpec, NetworkSpec
from models.stages.inputs import STRIDE, standardise
from models.training.augment import measured, moved, relit, roughened
from models.training.dilation import with_graft
from models.training.loop import Sample, Sampler, Schedule
from models.training.losses import box_loss, mask_loss, score_loss
from models.training.pool import Pool, mixture, pick
from models.training.recipe import Recipe
from models.training.targets import coverage, scores
from models.window import Window

PLAIN_FLUID = 0.03
"""Of a crop's area. Less than this, grafted, can't be told from the host's own vessels and pyramids."""


def sampler(data: Path, inference: Inference) -> Sampler:
    pool = Pool(data)
    plain = [crop for crop in pool.crops if sum(map(area, crop.fluid())) > PLAIN_FLUID * SIDE**2]
    normal = [crop for crop in pool.crops if not crop.hydronephrosis]

    def crop(rng: Generator) -> Example:
        return pick(pool.crops, rng).example()

    def inset(rng: Generator) -> Example:
        host = pool.outlined_kidney(rng)
        return replace(set_into(host, pick(pool.crops, rng)), kidney=host.kidney)

    def graft(rng: Generator) -> Example:
        shape = pick(plain, rng)
        return with_graft(pool.outlined_kidney(rng), shape if rng.random() < 0.7 else pick(normal, rng), shape, rng)

    def no_kidney(rng: Generator) -> Example:
        """What the frame network might take for a kidney: any part of a healthy frame."""
        frame = pool.abdomen(rng) if rng.random() < 0.6 else pool.kidney(rng)
        scan = frame.scan_outline()
        low, extent = scan.min(axis=0), np.ptp(scan, axis=0)
        centre, half = low + extent * rng.uniform(0.35, 0.65, 2), extent * rng.uniform(0.13, 0.27, 2)
        return replace(frame, scan=scan, kidney=Organ(True, np.array([centre - half, centre + half])))

    source = mixture(
        {
            crop: 48,
            inset: 9,
            graft: 11,
            pool.outlined_kidney: 20,
            pool.kidney_with_cysts: 5,
            no_kidney: 5,
            pool.phantom_kidney: 2,
        }
    )
    return lambda rng: sample(source(rng), inference, rng)


def sample(example: Example, inference: Inference, rng: Generator) -> Sample:
    """The example must have a kidney outline, and be labelled for every class that the network is trained for."""
    spec = inference.network
    trained = spec.diagnosis.classes if spec.diagnosis else ()
    scan = example.scan_outline()
    window = Window.about(np.asarray(example.kidney.outline), inference.settings["margin"], spec.input_size)
    window = moved(window, rng, zoom=0.09, shift=0.04, degrees=10, stretch=0.08)
    seen = relit(window.sample(measured(example.read(), (), scan, rng)), rng)
    regions = {name: example.diagnoses.get(name, ()) for name in LOCAL_CLASSES}
    present = {HEALTHY} if example.healthy else set(example.diagnoses)
    return {
        "image": standardise(seen, window.mask([roughened(scan, rng)]))[None],
        "masks": np.stack(
            [coverage(window, rings) * (1 if name in trained else np.nan) for name, rings in regions.items()]
        ),
        "boxes": _boxes(window, [ring for rings in regions.values() for ring in rings]),
        "classes": scores(*(name in present if name in trained else None for name in CLASSES)),
    }


def _boxes(window: Window, regions: list[Points]) -> Image:
    """For each cell of a region: the way to its box's centre in windows, and the log of its size in quarter windows."""
    columns, rows = (side // STRIDE for side in window.size)
    cells = (np.mgrid[:rows, :columns][::-1] + 0.5) / np.array([columns, rows])[:, None, None]
    targets = np.full((4, rows, columns), np.nan, np.float32)
    for ring in regions:
        points, inside = window.from_source(ring) / window.size, coverage(window, [ring]) > 0.3
        low, high = points.min(axis=0)[:, None], points.max(axis=0)[:, None]
        targets[:2, inside] = (low + high) / 2 - cells[:, inside]
        targets[2:, inside] = np.log(4 * (high - low) + 1e-3)
    return targets


def loss(outputs: dict[str, Tensor], batch: dict[str, Tensor]) -> Tensor:
    """The paper's plain sum. The two fusions share the one fusion loss."""
    masks, boxes = outputs["maps"].split([len(LOCAL_CLASSES), 4], dim=1)
    image, category, attention = (score_loss(outputs[n], batch["classes"]) for n in ("image", "category", "attention"))
    return (
        mask_loss(masks, batch["masks"]).sum()
        + box_loss(boxes, batch["boxes"]) / 4
        + image
        + (category + attention) / 2
    )


RECIPE = Recipe(
    Metadata(
        name="hydronephrosis", version="1.0.0", description="Scores a kidney for hydronephrosis, and outlines it."
    ),
    Inference(
        network=NetworkSpec(
            backbone="resnet18",
            depth=3,
            input_size=(144, 144),
            maps=REGION_MAPS,
            scores=CLASSES,
            diagnosis=DiagnosisSpec(classes=(HYDRONEPHROSIS,), fusion="region"),
        ),
        kinds=(HYDRONEPHROSIS,),
        settings={"margin": MARGIN, "least_dilation": 0.025, "report": 0.98},
    ),
    Schedule(steps=9000, batch=16, rate=2e-3, pretrained_rates=(8e-4, 1e-3), warp=0.04),
    sampler,
    loss,
)
