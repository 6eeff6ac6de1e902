"""The kidney's outline and its pole-to-pole length."""

from collections.abc import Sequence

import numpy as np

from models.arrays import Points
from models.data.sets import ABDOMEN_HEALTHY, KIDNEY_NORMAL
from models.evaluation.figures import Row, Section, estimate, median_size, share
from models.evaluation.overlap import overlap
from models.evaluation.trial import Case, Trial
from models.findings import KIDNEY
from models.geometry import length, long_axis
from models.stages.kidney_length import elongation

LONG_AXIS_VIEW = 1.7
"""The least length over width of a labelled outline that counts as a long-axis view."""
SHORT_AXIS_VIEW = 1.5

Labelled = tuple[Case, Points]


def kidney_section(trial: Trial) -> Section:
    normal, abdomens = _outlined(trial.cases(KIDNEY_NORMAL)), _outlined(trial.cases(ABDOMEN_HEALTHY))
    masked = [pair for pair in abdomens if pair[0].example.grade == "masked"]
    drawn = [pair for pair in abdomens if not pair[0].example.grade]
    figures, pictures = [], []
    for key, words, pairs in (
        ("kidney", f"Kidney, against model-labelled outlines in {KIDNEY_NORMAL}", normal),
        ("kidney_masked", f"Kidney, against the publisher's masks in {ABDOMEN_HEALTHY}", masked),
        ("kidney_unmasked", f"Kidney, against model-labelled outlines in {ABDOMEN_HEALTHY}", drawn),
    ):
        its_figures, its_pictures = overlap(key, words, KIDNEY, [(case, [ring]) for case, ring in pairs])
        figures += its_figures
        pictures += its_pictures

    good = [pair for pair in normal if pair[0].example.grade == "good"]
    long = [pair for pair in good if elongation(pair[1]) >= LONG_AXIS_VIEW]
    across = [pair for pair in normal + abdomens if elongation(pair[1]) < SHORT_AXIS_VIEW]
    outlined = [
        (case.example.group, length(long_axis(case.rings(KIDNEY)[0])) / length(long_axis(ring)) - 1)
        for case, ring in masked
        if case.of(KIDNEY)
    ]
    figures += [
        share(
            "kidney_measured",
            f"Long-axis views ('good' outlines at least {LONG_AXIS_VIEW} times as long as wide) that get a length",
            _measured(long),
        ),
        share(
            "kidney_measured_across",
            f"Short-axis views (under {SHORT_AXIS_VIEW} times) that wrongly get a length",
            _measured(across),
        ),
        estimate("kidney_length_error", "Length on 'good' outlines: median error", median_size, _errors(good), True),
        estimate("kidney_length_bias", "The same, signed", np.median, _errors(good), True),
        estimate(
            "kidney_length_bias_masked",
            "Length against the publisher's masks: median signed error",
            np.median,
            _errors(masked),
            percent=True,
        ),
        estimate(
            "kidney_chord_bias_masked",
            "The same for the outline's longest chord, on views that get no length too",
            np.median,
            outlined,
            percent=True,
        ),
    ]
    return Section("Kidney", ("frame",), figures, pictures=pictures)


def _outlined(cases: Sequence[Case]) -> list[Labelled]:
    return [(case, case.example.kidney.outline) for case in cases if case.example.kidney.outline is not None]


def _lengths(case: Case) -> list[float]:
    return [length(np.array(caliper.points)) for kidney in case.of(KIDNEY) for caliper in kidney.calipers]


def _measured(pairs: Sequence[Labelled]) -> list[Row]:
    return [(case.example.group, bool(_lengths(case))) for case, _ in pairs]


def _errors(pairs: Sequence[Labelled]) -> list[Row]:
    return [
        (case.example.group, found / length(long_axis(ring)) - 1) for case, ring in pairs for found in _lengths(case)
    ]
