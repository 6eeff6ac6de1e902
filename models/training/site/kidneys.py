"""The cyst and URI-CADS networks, trained further on a site's kidneys with the shipped recipes' samples and losses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from models.bundle import Bundle, Inference
from models.data.example import Example
from models.errors import ModelError
from models.findings import HYDRONEPHROSIS, RENAL_CYST
from models.networks.spec import CLASSES, HEALTHY, LOCAL_CLASSES
from models.networks.weights import load_network
from models.training.loop import Sample, Schedule
from models.training.pool import pick
from models.training.recipes import RECIPES, hydronephrosis, renal_cyst
from models.training.site.tuning import Run

KIDNEY_SETTINGS = ("rate", "report")
_SCHEDULE = Schedule(steps=1000, batch=16, rate=1e-3, pretrained_rates=(2e-4, 4e-4))


def train_on_cysts(kidneys: Sequence[Example], run: Run) -> Bundle:
    """Healthy kidneys' darkest spots teach it what isn't a cyst."""
    start = run.bundles[RENAL_CYST]
    inference = Inference(network=start.network, kinds=start.inference.kinds, settings=_settings(start, run))
    cysts = [(one, cyst) for one in kidneys for cyst in one.cysts + one.cyst_calipers]
    spots = [
        (one, spot)
        for one in kidneys
        if one.healthy and one.kidney.outline is not None
        for spot in renal_cyst.hard_negatives(one, one.kidney.outline)
    ]
    if not (cysts and spots):
        raise ModelError(f"{RENAL_CYST} needs measured or outlined cysts, and healthy kidneys, in the train split.")

    def draw(rng: Generator) -> Sample:
        example, subject = pick(cysts, rng) if rng.random() < 0.6 else pick(spots, rng)
        return renal_cyst.sample(example, subject, inference, rng)

    return run.tune(start.metadata, inference, load_network(start), draw, renal_cyst.loss, _SCHEDULE)


def train_on_diagnoses(kidneys: Sequence[Example], run: Run) -> Bundle:
    """For each class that the labels have. A frame with a local class but not its outline can't teach the maps."""
    usable = [
        one
        for one in kidneys
        if one.kidney.outline is not None and all(one.diagnoses.get(name, True) for name in LOCAL_CLASSES)
    ]
    piles = {name: [one for one in usable if name in one.diagnoses] for name in CLASSES}
    piles = {name: pile for name, pile in (piles | {HEALTHY: [one for one in usable if one.healthy]}).items() if pile}
    if not {HEALTHY, HYDRONEPHROSIS} <= set(piles):
        raise ModelError(
            f"{HYDRONEPHROSIS} takes the shipped model's place, so the train split needs healthy kidneys and outlined"
            " hydronephrosis, beside any other class."
        )
    start = run.bundles[HYDRONEPHROSIS]
    changes: dict[str, object] = {"classes": tuple(piles)}
    if set(piles) - {HEALTHY, *LOCAL_CLASSES}:
        changes["fusion"] = "attention"  # the region branch alone scores a class of the whole kidney 0
    diagnosis = start.network.diagnosis and start.network.diagnosis.model_copy(update=changes)
    inference = Inference(
        network=start.network.model_copy(update={"diagnosis": diagnosis}),
        kinds=tuple(name for name in piles if name != HEALTHY),
        settings=_settings(start, run),
    )
    shares = np.array([len(piles) - 1 if name == HEALTHY else 1 for name in piles])

    def draw(rng: Generator) -> Sample:
        pile = list(piles.values())[rng.choice(len(piles), p=shares / shares.sum())]
        return hydronephrosis.sample(pick(pile, rng), inference, rng)

    network = load_network(replace(start, inference=inference))
    metadata = start.metadata.model_copy(update={"description": f"Scores a kidney for {', '.join(inference.kinds)}."})
    return run.tune(metadata, inference, network, draw, hydronephrosis.loss, _SCHEDULE)


def _settings(start: Bundle, run: Run) -> dict[str, float]:
    """Calibration only raises `report`, so it starts from the recipe's, and not from where the last one left it."""
    least = RECIPES[start.metadata.name].inference.settings["report"]
    return start.inference.settings | {"report": run.settings.get("report", least)}
