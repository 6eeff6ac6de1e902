"""A kidney's URI-CADS diagnosis: a score for each class that the bundle was trained for, and the regions behind it."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Image, Points
from models.errors import ModelError
from models.findings import HYDRONEPHROSIS, KIDNEY
from models.geometry import area
from models.networks.spec import CLASSES, HEALTHY, LOCAL_CLASSES, Fusion
from models.pane import Pane
from models.runtime.runner import Outputs, Runner
from models.runtime.steps import Steps, ask
from models.stages.frame import Reading
from models.stages.inputs import standardise
from models.stages.lesions import Lesions, finding
from models.stages.outlines import sigmoid, trace, within
from models.window import Window


@dataclass(frozen=True)
class Diagnosis:
    """What the network made of a kidney's crop, and of its mirror image."""

    window: Window
    plain: Outputs
    mirrored: Outputs

    def score(self, name: str, fusion: Fusion) -> float:
        return float(sigmoid((self.plain[fusion] + self.mirrored[fusion])[CLASSES.index(name)] / 2))

    def regions(self, name: str) -> list[Points]:
        """The image branch may be sure where the map is faint, so the outline is at half the map's height."""
        index = LOCAL_CLASSES.index(name)
        both: Image = (sigmoid(self.plain["maps"][index]) + sigmoid(self.mirrored["maps"][index][:, ::-1])) / 2
        return trace(both, self.window, level=float(both.max()) / 2)


def diagnose(runner: Runner, pane: Pane, scan: Points, kidney: Points) -> Steps[Diagnosis]:
    """The kidney's bounds are stretched to the network's square, as in the training crops."""
    window = Window.about(kidney, runner.settings["margin"], runner.spec.input_size)
    seen = standardise(window.sample(pane.pixels), window.mask([scan]))[None]
    plain, mirrored = yield from ask(runner, seen, seen[..., ::-1].copy())
    return Diagnosis(window, plain, mirrored)


def find_diagnoses(runner: Runner, reading: Reading) -> Steps[Lesions]:
    """A class of the whole kidney takes the kidney's outline. `healthy` is only ever a score.

    A sliver of fluid, under `least_dilation` of the kidney's area, is a normal pelvis or a vessel.
    """
    spec, pane, kidney = runner.spec.diagnosis, reading.pane, reading.organ(KIDNEY)
    if spec is None:
        raise ModelError(f"The bundle '{runner.algorithm.name}' must have a 'diagnosis' in its network.")
    diagnosis = yield from diagnose(runner, pane, reading.scan, np.concatenate(kidney))
    scores = {name: diagnosis.score(name, spec.fusion) for name in runner.algorithm.kinds if name in spec.classes}
    findings = []
    for name, score in scores.items():
        if name != HEALTHY and score >= runner.settings["report"]:
            rings = [within(ring, pane) for ring in diagnosis.regions(name)] if name in LOCAL_CLASSES else kidney
            least = runner.settings["least_dilation"] if name == HYDRONEPHROSIS else 0
            if sum(map(area, rings)) > least * sum(map(area, kidney)):
                findings.append(finding(name, rings, runner, pane, {"detection": score}))
    return Lesions(findings, scores)
