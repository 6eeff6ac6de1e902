"""A mass's scores from whichever of a site's networks are switched on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from models.arrays import Image
from models.character.factors import has_labs
from models.character.subject import Shot, Subject, attention, network_input, windows
from models.findings import LIVER_SUBTYPE, MALIGNANCY_MODELS, STILL_SCORE, SUBTYPE_GROUPS, Finding
from models.runtime.runner import Runner
from models.stages.outlines import sigmoid


def applicable(runners: Mapping[str, Runner], subject: Subject, factors: Image) -> dict[str, Runner]:
    """A cine network needs a clip. With no lab value, the image's own score is better than one from age and sex."""
    return {
        name: runner
        for name, runner in runners.items()
        if (character := runner.spec.character)
        and (character.frames == 1 or subject.clip)
        and (not character.factors or name == LIVER_SUBTYPE or has_labs(factors))
    }


def scored(mass: Finding, subject: Subject, factors: Image, runners: Mapping[str, Runner]) -> Finding:
    """Each runner's score goes under its own name. The one that saw most gives `malignancy` and the assessment."""
    scores, assessment = dict(mass.scores), mass.assessment
    for name, key in reversed(MALIGNANCY_MODELS.items()):
        if runner := runners.get(name):
            scores[STILL_SCORE] = mass.scores["malignancy"]
            scores[key] = scores["malignancy"] = round(_malignancy(runner, subject, factors), 4)
            assessment = "suspicious" if scores[key] >= runner.settings["suspicious"] else "indeterminate"
    if runner := runners.get(LIVER_SUBTYPE):
        logits = dict(zip(runner.spec.scores, _logits(runner, [[subject.still]], factors)[0], strict=True))
        for group in SUBTYPE_GROUPS.values():
            if trained := [name for name in group if name in logits]:
                shares = softmax(np.array([logits[name] for name in trained], float)).round(4)
                scores |= dict(zip(trained, shares.tolist(), strict=True))
    return replace(mass, scores=scores, assessment=assessment)


def _malignancy(runner: Runner, subject: Subject, factors: Image) -> float:
    frames = runner.spec.input_channels // 2
    runs = windows(subject.clip if frames > 1 else [subject.still], frames)
    weights = [attention(run).sum() for run in runs]
    return float(np.average(sigmoid(_logits(runner, runs, factors)[:, 0]), weights=weights))


def _logits(runner: Runner, runs: Sequence[Sequence[Shot]], factors: Image) -> Image:
    inputs = [network_input(run, factors, runner.spec, runner.settings["d_over_l"]) for run in runs]
    return np.array([outputs["scores"] for outputs in runner.forward(inputs)])
