"""Hydronephrosis: on the publisher's crops, and with those crops set into another scanner's frames."""

from collections.abc import Sequence
from itertools import cycle
from typing import get_args

import numpy as np
import torch
from sklearn.metrics import roc_curve

from models.arrays import Image
from models.data.crops import read_crops, set_into
from models.data.example import Example
from models.data.sets import KIDNEY_NORMAL
from models.evaluation.figures import Figure, Picture, Row, Section, auc, estimate, extremes, roc, share
from models.evaluation.trial import Trial, dice
from models.findings import HYDRONEPHROSIS, KIDNEY, RENAL_CYST
from models.networks.diagnosis import aggregate
from models.networks.spec import LOCAL_CLASSES, Aggregation, Fusion
from models.pane import Pane
from models.runtime.steps import run
from models.stages.diagnosis import Diagnosis, diagnose

BUNDLES = ("hydronephrosis",)
OUTPUTS: dict[Fusion, str] = {
    "image": "the image branch alone",
    "region": "the region branch alone",
    "category": "category fusion",
    "attention": "attention fusion",
}


def crop_section(trial: Trial) -> Section:
    title, runner = "Hydronephrosis on crops (that stage alone)", trial.analyser.runners.get("hydronephrosis")
    if runner is None or runner.spec.diagnosis is None:
        return Section(title, BUNDLES, [])
    crops = [crop.example() for crop in read_crops(trial.data, trial.split)]
    seen = [run(diagnose(runner, Pane(c.read()), c.scan_outline(), np.asarray(c.kidney.outline))) for c in crops]

    def rows(fusion: Fusion) -> list[Row]:
        return _rows(crops, [one.score(HYDRONEPHROSIS, fusion) for one in seen])

    served = rows(runner.spec.diagnosis.fusion)
    outlines = [
        (crop.group, dice(found, truth, crop.read()), Picture(crop.name, crop.read(), truth, found))
        for crop, one in zip(crops, seen, strict=True)
        if (truth := crop.diagnoses.get(HYDRONEPHROSIS))
        for found in [one.regions(HYDRONEPHROSIS)]
    ]
    figures = [
        *_ranking("hydronephrosis", served),
        *_calls("hydronephrosis", [(*row[:2], row[2] >= runner.settings["report"]) for row in served]),
        estimate("hydronephrosis_dice", "Dilated collecting system: Dice", np.mean, [row[:2] for row in outlines]),
    ]
    figures += [estimate(f"hydronephrosis_auc_{f}", f"AUC of {words}", auc, rows(f)) for f, words in OUTPUTS.items()]
    for rule in get_args(Aggregation):
        label = f"AUC of the region branch with boxes aggregated by {rule.replace('_', '-')}"
        scores = [_aggregated(one, rule) for one in seen]
        figures.append(estimate(f"hydronephrosis_auc_{rule}", label, auc, _rows(crops, scores)))
    pictures = extremes("Collecting system", [row[1:] for row in outlines])
    return Section(title, BUNDLES, figures, [roc("Hydronephrosis on crops", served)], pictures)


def inset_section(trial: Trial) -> Section:
    """A network that had learnt the scanner or the crop would score the two classes alike here.

    It would also tell normal crops from the frames that they are set into, which both are healthy.
    """
    title = "Hydronephrosis with crops set into whole frames"
    hosts = [c for c in trial.cases(KIDNEY_NORMAL) if c.example.healthy and c.example.grade == "good"]
    if "hydronephrosis" not in trial.analyser.runners or not hosts:
        return Section(title, BUNDLES, [])
    crops = read_crops(trial.data, trial.split)
    insets = [set_into(host.example, crop) for host, crop in zip(cycle(hosts), crops)]
    cases = trial.analysed(insets, "insets")
    rows = _rows(insets, [case.score(KIDNEY, HYDRONEPHROSIS) for case in cases])
    own = [(f"host {host.example.group}", False, host.score(KIDNEY, HYDRONEPHROSIS)) for host in hosts]
    foreign = [(group, True, score) for group, dilated, score in rows if not dilated]
    cystic = [(case.example.group, bool(case.of(RENAL_CYST))) for case in cases if case.example.diagnoses]
    figures = [
        share(
            "inset_kidneys",
            "Frames on which the kidney is found",
            [(c.example.group, bool(c.of(KIDNEY))) for c in cases],
        ),
        *_ranking("inset", rows),
        *_calls("inset", _rows(insets, [bool(case.of(HYDRONEPHROSIS)) for case in cases])),
        estimate(
            "inset_scanner_auc", "AUC of normal insets against untouched frames (0.5 is best)", auc, own + foreign
        ),
        share("inset_cysts", "Dilated kidneys that get a possible cyst", cystic),
    ]
    return Section(title, BUNDLES, figures, [roc("Hydronephrosis in whole frames", rows)])


def specificity_at_95(truth: Image, scores: Image) -> float:
    if len(set(truth)) < 2:
        return np.nan
    false, true, _ = roc_curve(truth, scores, drop_intermediate=False)
    return float(1 - false[true >= 0.95].min())


def _rows(examples: Sequence[Example], scores: Sequence[float]) -> list[Row]:
    return [(one.group, HYDRONEPHROSIS in one.diagnoses, score) for one, score in zip(examples, scores, strict=True)]


def _ranking(key: str, rows: Sequence[Row]) -> list[Figure]:
    return [
        estimate(f"{key}_auc", "AUC", auc, rows),
        estimate(f"{key}_specificity_at_95", "Specificity at 95% sensitivity", specificity_at_95, rows, percent=True),
    ]


def _calls(key: str, rows: Sequence[Row]) -> list[Figure]:
    return [
        share(f"{key}_sensitivity", "Dilated kidneys that are reported", [(g, said) for g, true, said in rows if true]),
        share(f"{key}_false", "Normal kidneys that are reported", [(g, said) for g, true, said in rows if not true]),
    ]


def _aggregated(diagnosis: Diagnosis, rule: Aggregation) -> float:
    looks = (diagnosis.plain, diagnosis.mirrored)
    scores, areas = (torch.tensor(np.array([look[name] for look in looks])) for name in ("box_scores", "box_areas"))
    return float(aggregate(scores, areas, rule)[:, LOCAL_CLASSES.index(HYDRONEPHROSIS)].mean())
