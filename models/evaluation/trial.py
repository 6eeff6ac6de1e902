"""Labelled frames put through the served analysis, with no label as input."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from rich.progress import track

from models.analyser import Analyser
from models.arrays import Image, Points
from models.data.example import Example, Split
from models.data.sets import read_set
from models.findings import LIVER_MASS, Finding
from models.masks import fill

Serve = Callable[[Analyser, Image], Sequence[Finding]]
"""What the node would report for a still with these pixels."""

PAPER_IOU = 0.375


@dataclass(frozen=True)
class Case:
    example: Example
    findings: Sequence[Finding]

    def of(self, kind: str) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind == kind]

    def rings(self, kind: str) -> list[Points]:
        return [np.array(ring) for finding in self.of(kind) for ring in finding.outlines]

    def score(self, kind: str, name: str) -> float:
        """The frame's highest, and 0 where nothing of the kind was found."""
        return max((finding.scores[name] for finding in self.of(kind)), default=0.0)

    @property
    def suspicious(self) -> bool:
        return any(mass.assessment == "suspicious" for mass in self.of(LIVER_MASS))

    def dice(self, kind: str, truth: Sequence[Points]) -> float:
        return dice(self.rings(kind), truth, self.example.read())


@dataclass(frozen=True)
class Trial:
    """One analyser on one split. `iou_threshold` is for mass boxes, and None has it chosen by Otsu's method."""

    data: Path
    split: Split
    analyser: Analyser
    serve: Serve
    iou_threshold: float | None = PAPER_IOU
    _sets: dict[str, list[Case]] = field(default_factory=dict, init=False)

    def cases(self, source: str) -> list[Case]:
        """One set's frames, analysed once."""
        if source not in self._sets:
            self._sets[source] = self.analysed(read_set(self.data, source, self.split), source)
        return self._sets[source]

    def analysed(self, examples: Sequence[Example], title: str) -> list[Case]:
        shown = track(examples, f"{title} ({self.split})", transient=True)
        return [Case(example, self.serve(self.analyser, example.read())) for example in shown]


def dice(found: Sequence[Points], truth: Sequence[Points], image: Image) -> float:
    """At the image's own resolution. A miss scores 0."""
    one, other = fill(found, image.shape), fill(truth, image.shape)
    return float(2 * (one & other).sum() / (one.sum() + other.sum()))
