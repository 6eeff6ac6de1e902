"""Thresholds and score scales, set on val through the served analysis and stored in the bundles."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from models.analyser import Analyser
from models.bundle import Bundle
from models.data.sets import LIVER_AUL
from models.evaluation.false_findings import healthy_cases
from models.evaluation.trial import Case, Serve, Trial
from models.findings import LIVER_MASS
from models.runtime.runner import Runtime
from models.stages.outlines import logit, sigmoid

MARGIN = 1.0
"""In logits, above the surest false lesion. Val is small, and its surest two lie about this far apart."""


def calibrated(
    bundles: Mapping[str, Bundle], names: Collection[str], data: Path, runtime: Runtime, serve: Serve
) -> dict[str, Bundle]:
    """Of the named bundles, those that report lesions, each with settings that flag no healthy frame of val.

    They must be as their recipes left them: that `report` is the lowest that the threshold may be.
    """
    fresh = {name: bundles[name] for name in names if "report" in bundles[name].inference.settings}
    lenient = {name: bundle.with_settings({"report": 0.5}) for name, bundle in fresh.items()}  # shows near misses
    trial = Trial(data, "val", Analyser.of({**bundles, **lenient}, runtime), serve)
    done = {name: above_false_lesions(bundle, healthy_cases(trial)) for name, bundle in fresh.items()}
    if LIVER_MASS in done:
        done[LIVER_MASS] = done[LIVER_MASS].with_settings(_platt_scaling(trial))
    return done


def above_false_lesions(bundle: Bundle, healthy: Sequence[Case]) -> Bundle:
    false = [0.0] + [case.score(kind, "detection") for case in healthy for kind in bundle.inference.kinds]
    threshold = max(bundle.inference.settings["report"], float(sigmoid(logit(max(false)) + MARGIN)))
    return bundle.with_settings({"report": round(threshold, 4)})


def _platt_scaling(trial: Trial) -> dict[str, float]:
    found = [case for case in trial.cases(LIVER_AUL) if case.example.masses and case.of(LIVER_MASS)]
    truth = [case.example.malignant for case in found]
    if len(set(truth)) < 2:
        return {}
    scores = logit(np.array([[case.score(LIVER_MASS, "malignancy")] for case in found]))
    fit = LogisticRegression().fit(scores, truth)
    return {"malignancy_slope": round(fit.coef_.item(), 4), "malignancy_bias": round(fit.intercept_.item(), 4)}
