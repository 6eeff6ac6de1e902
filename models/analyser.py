"""Pixels in, findings out: the cascade of scan area, view and organs, and then each organ's lesions."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from models.arrays import Points
from models.bundle import Bundle, read_bundles
from models.character.trees import Trees
from models.findings import CLINICAL, KIDNEY, LIVER, LIVER_MASS, Algorithm, Finding
from models.pane import Pane
from models.runtime.devices import choose_runtime
from models.runtime.runner import Runner, Runtime
from models.runtime.steps import Steps, run, together
from models.stages.diagnosis import find_diagnoses
from models.stages.frame import Reading, read_frame
from models.stages.kidney_length import kidney_length
from models.stages.lesions import Stage, finding
from models.stages.liver_mass import find_masses
from models.stages.outlines import sigmoid
from models.stages.renal_cyst import find_cysts
from models.stages.scan_area import find_scans

STAGES: dict[str, dict[str, Stage]] = {
    LIVER: {"liver_mass": find_masses},
    KIDNEY: {"hydronephrosis": find_diagnoses, "renal_cyst": find_cysts},
}
"""For each organ, the bundles that look for its lesions, and the stage that serves each."""


@dataclass(frozen=True)
class Analyser:
    """It serves one thread at a time."""

    runners: Mapping[str, Runner]
    trees: Trees | None = None

    @classmethod
    def load(cls, device: str = "auto", folder: Path | None = None) -> Self:
        """The shipped bundles, with those in `folder` in place of their namesakes."""
        return cls.of(read_bundles(folder), choose_runtime(device))

    @classmethod
    def of(cls, bundles: Mapping[str, Bundle], runtime: Runtime) -> Self:
        runners = {name: Runner.of(bundle, runtime) for name, bundle in bundles.items() if name != CLINICAL}
        return cls(runners, Trees.of(bundles[CLINICAL]) if CLINICAL in bundles else None)

    @property
    def algorithms(self) -> tuple[Algorithm, ...]:
        return tuple(model.algorithm for model in (*self.runners.values(), self.trees) if model)

    def only(self, kinds: Collection[str]) -> Self:
        """An analyser that looks for these kinds of finding alone. A lesion brings its organ with it."""
        sought = {name: set(runner.algorithm.kinds) & set(kinds) for name, runner in self.runners.items()}
        sought["frame"] |= {organ for organ, stages in STAGES.items() if any(sought.get(name) for name in stages)}
        return type(self)(
            {
                name: runner.limited_to(sought[name])
                for name, runner in self.runners.items()
                if sought[name] or name in ("scan_area", "frame")
            },
            self.trees if LIVER_MASS in kinds else None,
        )

    def analyse(self, panes: Sequence[Pane]) -> list[list[Finding]]:
        """Each pane's findings, in its source image's coordinates. There are none where no organ is in view."""
        return run(together(self._pane(pane) for pane in panes))

    def scan_areas(self, pane: Pane) -> list[Points]:
        """The cascade's first stage alone, which gives no finding."""
        return run(find_scans(self.runners["scan_area"], pane))

    def _pane(self, pane: Pane) -> Steps[list[Finding]]:
        frame = self.runners["frame"]
        scans = yield from find_scans(self.runners["scan_area"], pane)
        readings = yield from together(read_frame(frame, pane, scan) for scan in scans)
        organs = yield from together(
            self._organ(organ, reading)
            for reading in readings
            for organ in frame.algorithm.kinds
            if reading.organ(organ)
        )
        return [one for findings in organs for one in findings]

    def _organ(self, organ: str, reading: Reading) -> Steps[list[Finding]]:
        stages = STAGES[organ].items()
        found = yield from together(
            stage(self.runners[name], reading) for name, stage in stages if name in self.runners
        )
        scores = {"detection": float(sigmoid(reading.scores[organ]))}
        scores |= {name: score for lesions in found for name, score in lesions.organ_scores.items()}
        whole = finding(organ, reading.organ(organ), self.runners["frame"], reading.pane, scores)
        if organ == KIDNEY:
            whole = replace(whole, calipers=kidney_length(reading))
        return [whole, *(lesion for lesions in found for lesion in lesions.findings)]
