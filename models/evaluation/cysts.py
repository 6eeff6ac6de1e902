"""Cyst calipers: simulated cysts through the served analysis, and the caliper stage alone on those and on real ones."""

from collections.abc import Sequence

import numpy as np

from models.arrays import Points
from models.data.cysts import read_hepatic_cysts
from models.data.example import Example
from models.data.sets import KIDNEY_NORMAL, read_set
from models.evaluation.figures import Figure, Row, Section, estimate, median_size, share
from models.evaluation.overlap import overlap
from models.evaluation.trial import Case, Trial
from models.findings import RENAL_CYST
from models.geometry import Circle, enclosing_circle, length, long_axis
from models.pane import Pane
from models.runtime.runner import Runner
from models.runtime.steps import run
from models.simulation.cysts import KIDNEY_MM
from models.stages.renal_cyst import measure_cyst
from models.training.pool import with_cysts

BUNDLES = ("renal_cyst",)
ROUNDS = 2
"""How often each kidney is given cysts."""
LEAST_IOU = 0.5
SMALL_MM = 10
BOX_ERROR = 0.1
"""The spread of a disturbed box's side, and twice that of its centre, as a share of the side."""


def simulated_cyst_section(trial: Trial) -> Section:
    title = "Simulated cysts in real kidneys"
    if "renal_cyst" not in trial.analyser.runners:
        return Section(title, BUNDLES, [])
    cases = trial.analysed(_simulated(trial), "simulated cysts")
    small: list[Row] = []
    for case in cases:
        truths = true_pairs(case.example)
        limit = SMALL_MM / KIDNEY_MM * length(long_axis(np.asarray(case.example.kidney.outline)))
        matches = matched(truths, _found_pairs(case))
        small += [(case.example.group, n in matches) for n, truth in enumerate(truths) if length(truth) < limit]
    overlaps, pictures = overlap("cyst", "Outlines", RENAL_CYST, [(case, case.example.cysts) for case in cases])
    figures = [
        *cyst_figures(cases),
        share("cyst_recall_small", f"Recall under {SMALL_MM} mm, on a kidney taken as {KIDNEY_MM:g} mm", small),
        *overlaps,
    ]
    return Section(title, BUNDLES, figures, pictures=pictures)


def cyst_figures(cases: Sequence[Case]) -> list[Figure]:
    found: list[Row] = []
    right: list[Row] = []
    errors: list[Row] = []
    for case in cases:
        group, truths, pairs = case.example.group, true_pairs(case.example), _found_pairs(case)
        matches = matched(truths, pairs)
        right += [(group, index in matches.values()) for index in range(len(pairs))]
        found += [(group, index in matches) for index in range(len(truths))]
        errors += [(group, *_caliper_errors(pairs[ours], truths[theirs])) for theirs, ours in matches.items()]
    sizes, places = [row[:2] for row in errors], [row[::2] for row in errors]
    return [
        share("cyst_precision", f"Cyst precision, at a circle IoU over {LEAST_IOU}", right),
        share("cyst_recall", "Cyst recall", found),
        estimate("cyst_length_error", "Length of found cysts: median error", median_size, sizes, percent=True),
        estimate("cyst_length_bias", "The same, signed", np.median, sizes, percent=True),
        estimate("cyst_position_error", "Their calipers' places: median error by the length", np.median, places, True),
    ]


def caliper_section(trial: Trial) -> Section:
    """A true box gives the length away, so each cyst is also measured from a box that is as wrong as a detector's."""
    title, runner = "Cyst calipers (that stage alone)", trial.analyser.runners.get("renal_cyst")
    if runner is None:
        return Section(title, BUNDLES, [])
    hepatic = read_hepatic_cysts(trial.data, trial.split)
    figures = [
        *_calipers("hepatic", "Real hepatic cysts, true box", runner, hepatic, 0),
        *_calipers("hepatic_disturbed", "Real hepatic cysts, disturbed box", runner, hepatic, BOX_ERROR),
        *_calipers("simulated_disturbed", "Simulated cysts, disturbed box", runner, _simulated(trial), BOX_ERROR),
    ]
    return Section(title, BUNDLES, figures)


def circle_iou(pair: Points, other: Points) -> float:
    """Of the two circles that have these pairs as diameters."""
    a, b, apart = length(pair) / 2, length(other) / 2, float(np.linalg.norm(pair.mean(axis=0) - other.mean(axis=0)))
    if apart <= abs(a - b) or not a * b:
        return (min(a, b) / max(a, b)) ** 2
    radii = np.array([a, b])
    halves = np.arccos(np.clip((apart**2 + radii**2 - radii[::-1] ** 2) / (2 * apart * radii), -1, 1))
    shared = radii**2 @ (halves - np.sin(2 * halves) / 2)
    return float(shared / (np.pi * radii @ radii - shared))


def matched(truths: Sequence[Points], pairs: Sequence[Points]) -> dict[int, int]:
    """For each true pair that was found, the index of the pair that found it. No pair counts twice."""
    ious = [(circle_iou(truth, pair), t, p) for t, truth in enumerate(truths) for p, pair in enumerate(pairs)]
    matches: dict[int, int] = {}
    for iou, t, p in sorted(ious, reverse=True):
        if iou > LEAST_IOU and t not in matches and p not in matches.values():
            matches[t] = p
    return matches


def _simulated(trial: Trial) -> list[Example]:
    rng = np.random.default_rng(0)
    hosts = [e for e in read_set(trial.data, KIDNEY_NORMAL, trial.split) if e.healthy and e.kidney.outline is not None]
    return [made for host in hosts * ROUNDS if (made := with_cysts(host, rng)).cysts]


def true_pairs(example: Example) -> list[Points]:
    return [*map(long_axis, example.cysts), *example.cyst_calipers]


def _found_pairs(case: Case) -> list[Points]:
    return [np.array(cyst.calipers[0].points) for cyst in case.of(RENAL_CYST)]


def _caliper_errors(pair: Points, truth: Points) -> tuple[float, float]:
    """In length, signed, and in the ends' places, both over the true length."""
    apart = min(np.linalg.norm(ends - truth, axis=1).mean() for ends in (pair, pair[::-1]))
    return length(pair) / length(truth) - 1, float(apart) / length(truth)


def _calipers(key: str, label: str, runner: Runner, examples: Sequence[Example], error: float) -> list[Figure]:
    """A cyst that gets no calipers counts as wholly wrong."""
    rng = np.random.default_rng(0)
    after: list[Row] = []
    before: list[Row] = []
    for example in examples:
        for truth in true_pairs(example):
            true, (x, y, grown) = enclosing_circle(truth), rng.normal(0, error, 3)
            box = Circle(true.x + x * true.diameter / 2, true.y + y * true.diameter / 2, true.diameter * np.exp(grown))
            cyst = run(measure_cyst(runner, Pane(example.read()), example.scan_outline(), box))
            after.append((example.group, _caliper_errors(cyst.calipers, truth)[0] if cyst else -1))
            before.append((example.group, _caliper_errors(cyst.landmarks, truth)[0] if cyst else -1))
    key = f"caliper_{key}"
    return [
        estimate(f"{key}_error", f"{label}: median length error", median_size, after, percent=True),
        estimate(f"{key}_bias", "The same, signed", np.median, after, percent=True),
        estimate(f"{key}_error_uncorrected", "The same, unsigned, without the correction", median_size, before, True),
        share(f"{key}_gross", "Lengths more than 10% out", [(group, abs(one) > 0.1) for group, one in after]),
        share(f"{key}_gross_uncorrected", "The same, without the correction", [(g, abs(e) > 0.1) for g, e in before]),
    ]
