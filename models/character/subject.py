"""A mass as the characterising networks see it. Training and analysis both cut it out here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from models.arrays import Image, Points
from models.character.factors import encoded
from models.findings import LIVER, Finding
from models.geometry import Circle, area, enclosing_circle
from models.networks.spec import NetworkSpec
from models.pane import Pane
from models.stages.inputs import standardise
from models.tracking import trail
from models.training.augment import moved, relit
from models.window import Window

FRAMES_A_SECOND = 5
WINDOW = 16
MOST_FRAMES = 3 * WINDOW
EPS = 0.01
"""Added to each frame's share of the liver, so that a frame on which the outline failed still counts."""

_SIDE = 224
_D_OVER_L = 0.42
"""A shot is wider than any network's crop, to leave room for training's random moves."""


@dataclass(frozen=True)
class Shot:
    """One frame round the mass, in square pixels. `outlines` is empty, and `share` 0, where the mass wasn't seen."""

    pixels: Image
    scan: Points
    outlines: tuple[Points, ...]
    share: float


@dataclass(frozen=True)
class Subject:
    """`still` is the frame that the mass is measured on. `clip` is empty unless there is one."""

    still: Shot
    clip: Sequence[Shot] = ()


def outline_on(pane: Pane, finding: Finding) -> Points:
    return np.asarray(np.array(finding.outlines[0]) - pane.origin)


def still_of(mass: Finding, pane: Pane, scan: Points) -> Shot:
    return _shot(pane, scan, enclosing_circle(outline_on(pane, mass), pane.pixel_size), mass, 1.0)


def clip_of(mass: Finding, panes: Sequence[Pane], found: Sequence[Sequence[Finding]], scan: Points) -> list[Shot]:
    """The crop follows the mass at one zoom, so that its growing and shrinking show. `panes` include its own frame."""
    start = [pane.frame for pane in panes].index(mass.frame)
    size = panes[start].pixel_size
    diameter = enclosing_circle(outline_on(panes[start], mass), size).diameter
    shots = []
    for pane, findings, last in zip(panes, found, trail(mass, found, start), strict=True):
        circle = replace(enclosing_circle(outline_on(pane, last), size), diameter=diameter)
        seen = last if last.frame == pane.frame else None
        liver = sum(area(np.array(ring)) for one in findings if one.kind == LIVER for ring in one.outlines)
        covered = area(outline_on(pane, last))
        shots.append(_shot(pane, scan, circle, seen, covered / max(liver, covered) if seen and liver else 0.0))
    return shots


def windows(shots: Sequence[Shot], frames: int) -> list[Sequence[Shot]]:
    """The fewest runs of that many frames that cover the shots, evenly spread."""
    starts = np.linspace(0, max(len(shots) - frames, 0), -(-len(shots) // frames)).round().astype(int)
    return [shots[start : start + frames] for start in starts]


def attention(shots: Sequence[Shot]) -> Image:
    """Not yet normalised. A softmax of the shares themselves would be nearly uniform."""
    return np.array([shot.share + EPS for shot in shots])


def network_input(
    shots: Sequence[Shot], factors: Image, spec: NetworkSpec, d_over_l: float, rng: Generator | None = None
) -> Image:
    """A short clip's last frame is repeated, with no attention. `rng` disturbs all frames alike, for training."""
    window = Window.around(Circle(_SIDE / 2, _SIDE / 2, _SIDE * _D_OVER_L), d_over_l, spec.input_size)
    if rng:
        window, light = moved(window, rng, zoom=0.1, shift=0.03, degrees=10), rng.integers(2**32)
    planes = []
    for shot in shots:
        seen = window.sample(shot.pixels)
        seen = relit(seen, np.random.default_rng(light)) if rng else seen
        planes += [standardise(seen, window.mask([shot.scan])), window.mask(shot.outlines)]
    spare = spec.input_channels // 2 - len(shots)
    weights = attention(shots)
    numbers = np.concatenate([weights / weights.sum(), np.zeros(spare), encoded(factors)])
    last = np.pad(numbers, (0, planes[0].size - len(numbers))).reshape(planes[0].shape)
    return np.stack([*planes, *planes[-2:] * spare, last], dtype=np.float32)


def _shot(pane: Pane, scan: Points, circle: Circle, mass: Finding | None, share: float) -> Shot:
    window = Window.around(circle, _D_OVER_L, (_SIDE, _SIDE), pane.pixel_size)
    outlines = (window.from_source(outline_on(pane, mass)),) if mass else ()
    return Shot(window.sample(pane.pixels).round().astype(np.uint8), window.from_source(scan), outlines, share)
