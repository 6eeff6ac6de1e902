"""Figures with their counts and 95% intervals, and the sections of an evaluation that hold them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import binomtest, rankdata
from sklearn.metrics import roc_curve

from models.arrays import Image, Points

RESAMPLES = 1000
FEW_GROUPS = 5

Row = tuple[Any, ...]
"""A case's group, and then the numbers that a statistic takes."""


@dataclass(frozen=True)
class Figure:
    """`count` is of the frames or lesions behind it. With too few to say anything, the numbers are None."""

    key: str
    label: str
    value: float | None
    low: float | None
    high: float | None
    count: int
    percent: bool = False

    def text(self, number: float | None) -> str:
        return "-" if number is None else f"{number:.1%}" if self.percent else f"{number:.3f}"


@dataclass(frozen=True)
class Curve:
    title: str
    points: list[tuple[float, float]]


@dataclass(frozen=True)
class Picture:
    caption: str
    pixels: Image
    truth: Sequence[Points]
    found: Sequence[Points]


@dataclass(frozen=True)
class Section:
    """`bundles` are those whose cards show these figures."""

    title: str
    bundles: tuple[str, ...]
    figures: Sequence[Figure]
    curves: Sequence[Curve] = ()
    pictures: Sequence[Picture] = ()


def estimate(key: str, label: str, statistic: Callable[..., Any], rows: Sequence[Row], percent: bool = False) -> Figure:
    """The interval is from resampling whole groups, since frames of one patient aren't independent.

    A few groups may agree by chance, and one always does. Their interval is at least that of resampling the rows.
    """
    values = np.array([row[1:] for row in rows], float)
    value = statistic(*values.T) if rows else np.nan
    if np.isnan(value):
        return Figure(key, label, None, None, None, len(rows), percent)
    names = np.array([row[0] for row in rows])
    groups = [np.flatnonzero(names == name) for name in np.unique(names)]
    bounds = _resampled(statistic, values, groups)
    if len(groups) < FEW_GROUPS:
        bounds += _resampled(statistic, values, list(np.arange(len(rows))[:, None]))
    return Figure(key, label, round(float(value), 4), min(bounds), max(bounds), len(rows), percent)


def _resampled(statistic: Callable[..., Any], values: Image, groups: Sequence[Image]) -> list[float]:
    draws = np.random.default_rng(0).integers(len(groups), size=(RESAMPLES, len(groups)))
    resampled = [statistic(*values[np.concatenate([groups[index] for index in draw])].T) for draw in draws]
    return [round(float(bound), 4) for bound in np.nanquantile(resampled, [0.025, 0.975])]


def share(key: str, label: str, rows: Sequence[Row]) -> Figure:
    """Resampling says that none of 20 is certainly none, so the interval is at least the exact binomial one."""
    figure = estimate(key, label, np.mean, rows, percent=True)
    if figure.low is None or figure.high is None:
        return figure
    exact = binomtest(int(sum(row[1] for row in rows)), len(rows)).proportion_ci()
    low, high = min(figure.low, round(exact.low, 4)), max(figure.high, round(exact.high, 4))
    return Figure(key, label, figure.value, low, high, figure.count, percent=True)


def auc(truth: Image, scores: Image) -> float:
    """By ranks, which is a hundred times as quick as a curve when it is resampled."""
    positives, negatives = truth.sum(), (1 - truth).sum()
    if not positives * negatives:
        return np.nan
    return float((rankdata(scores) @ truth - positives * (positives + 1) / 2) / (positives * negatives))


def median_size(errors: Image) -> float:
    return float(np.median(np.abs(errors)))


def roc(title: str, rows: Sequence[Row]) -> Curve:
    """Each row is a group, the truth and a score."""
    false, true, _ = roc_curve([row[1] for row in rows], [row[2] for row in rows])
    return Curve(title, list(zip(false.tolist(), true.tolist(), strict=True)))


def extremes(title: str, scored: Sequence[tuple[float, Picture]], each: int = 3) -> list[Picture]:
    """The best, median and worst pictures by their Dice."""
    ranked = sorted(scored, key=lambda pair: -pair[0])
    middle = max(len(ranked) - each, 0) // 2
    parts = {"best": ranked[:each], "median": ranked[middle : middle + each], "worst": ranked[-each:]}
    return [
        Picture(f"{title}, {rank}: Dice {score:.2f}, {one.caption}", one.pixels, one.truth, one.found)
        for rank, part in parts.items()
        for score, one in part
    ]
