"""What every lesion stage gives back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from models.arrays import Points
from models.findings import Finding
from models.geometry import depth_inside
from models.pane import Pane
from models.runtime.runner import Runner
from models.runtime.steps import Steps
from models.stages.frame import Reading
from models.stages.outlines import placed


@dataclass(frozen=True)
class Lesions:
    """`organ_scores` go on the organ's own finding, whether or not a lesion is reported."""

    findings: list[Finding]
    organ_scores: dict[str, float] = field(default_factory=dict)


Stage = Callable[[Runner, Reading], Steps[Lesions]]


def finding(
    kind: str, rings: Sequence[Points], runner: Runner, pane: Pane, scores: dict[str, float], **more: Any
) -> Finding:
    """A finding from rings in the pane's own pixels."""
    outlines = tuple(placed(ring, pane) for ring in rings)
    rounded = {name: round(score, 4) for name, score in scores.items()}
    return Finding(kind, pane.frame, outlines, runner.algorithm, scores=rounded, region=pane.region, **more)


def distinct(lesions: Iterable[Finding]) -> list[Finding]:
    """Surest first, less each that holds the middle of a surer one or has its own middle in it."""
    kept: list[Finding] = []
    for lesion in sorted(lesions, key=lambda lesion: -lesion.scores["detection"]):
        if not any(_holds(lesion, other) or _holds(other, lesion) for other in kept):
            kept.append(lesion)
    return kept


def _holds(lesion: Finding, other: Finding) -> bool:
    x, y = np.mean(other.outlines[0], axis=0)
    return depth_inside(np.array(lesion.outlines[0]), (x, y)) > 0
