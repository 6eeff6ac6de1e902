"""Dice and IoU of one kind of outline, with its best, median and worst cases."""

from collections.abc import Sequence

import numpy as np

from models.arrays import Points
from models.evaluation.figures import Figure, Picture, estimate, extremes
from models.evaluation.trial import Case


def overlap(
    key: str, label: str, kind: str, labelled: Sequence[tuple[Case, Sequence[Points]]]
) -> tuple[list[Figure], list[Picture]]:
    """Each case comes with its true rings."""
    rows, pictures = [], []
    for case, truth in labelled:
        dice = case.dice(kind, truth)
        rows.append((case.example.group, dice))
        pictures.append((dice, Picture(case.example.name, case.example.read(), truth, case.rings(kind))))
    figures = [
        estimate(f"{key}_dice", f"{label}: Dice", np.mean, rows),
        estimate(f"{key}_iou", f"{label}: IoU", mean_iou, rows),
    ]
    return figures, extremes(label, pictures)


def mean_iou(dice: Points) -> float:
    return float(np.mean(dice / (2 - dice)))
