"""The frame network's reading of one scan: the view, the organs, and the places where lesions may be."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from models.arrays import Image, Points
from models.geometry import Circle, area, depth_inside
from models.pane import Pane
from models.runtime.runner import Runner
from models.runtime.steps import Steps, ask
from models.stages.inputs import STRIDE, standardise
from models.stages.outlines import sigmoid, trace, within
from models.window import Window

MOST_CANDIDATES = 6
LEAST_ORGAN = 0.015
"""Of the scan's area."""


@dataclass(frozen=True)
class Candidate:
    """A detection, with its box brought to D/L 1.0."""

    circle: Circle
    score: float


@dataclass(frozen=True)
class Reading:
    """`maps` and `scores` are logits, under the names that the bundle gives them."""

    pane: Pane
    scan: Points
    window: Window
    maps: dict[str, Image]
    scores: dict[str, float]
    settings: dict[str, float]
    _organs: dict[str, list[Points]] = field(default_factory=dict, init=False)

    def organ(self, kind: str) -> list[Points]:
        """The organ's parts, largest first, or none when the view check doesn't see it."""
        if kind not in self._organs:
            self._organs[kind] = self._trace(kind)
        return self._organs[kind]

    def _trace(self, kind: str) -> list[Points]:
        if sigmoid(self.scores[kind]) < self.settings[f"{kind}_view"]:
            return []
        parts = [within(ring, self.pane) for ring in trace(sigmoid(self.maps[kind]), self.window)]
        return [ring for ring in parts if area(ring) > max(LEAST_ORGAN * area(self.scan), area(parts[0]) / 5)]

    def candidates(self, kind: str) -> list[Candidate]:
        """Best first. Every cell of a lesion votes for its box, so lesions that touch still come apart."""
        strength = cv2.GaussianBlur(sigmoid(self.maps[kind]), (0, 0), 0.6)
        rows, columns = np.nonzero(strength > self.settings["candidate"] / 2)
        weights = strength[rows, columns]
        cells = (np.column_stack([columns, rows]) + 0.5) * STRIDE
        sides = np.exp(self.maps["box_side"][rows, columns]) * self.window.size[0] / 4
        ways = np.column_stack([self.maps["box_x"][rows, columns], self.maps["box_y"][rows, columns]])
        centres = cells + ways * sides[:, None]
        zoom = self.window.linear[0, 0] / self.pane.pixel_size[0]

        found: list[Candidate] = []
        while len(found) < MOST_CANDIDATES and weights.max(initial=0) > self.settings["candidate"]:
            best = weights.argmax()
            votes = weights**2 * (np.linalg.norm(centres - centres[best], axis=1) < 0.35 * sides[best])
            centre, side = np.average(centres, 0, votes), np.average(sides, 0, votes)
            x, y = self.window.to_source(centre) * self.pane.pixel_size
            found.append(Candidate(Circle(x, y, side * self.settings["d_over_l"] / zoom), float(weights[best])))
            weights = weights * (votes == 0) * (np.linalg.norm(cells - centre, axis=1) > 0.55 * side + STRIDE)
        return found

    def near(self, organ: str, circle: Circle, reach: float) -> bool:
        """Whether the circle's centre is in the organ, or within `reach` diameters of it."""
        centre, size = (circle.x, circle.y), self.pane.pixel_size
        return any(depth_inside(part * size, centre) > -reach * circle.diameter for part in self.organ(organ))

    def seen_through(self, kind: str, window: Window) -> Image:
        """One map's probabilities on another window's grid."""
        return self.window.carry(sigmoid(self.maps[kind]), window)


def read_frame(runner: Runner, pane: Pane, scan: Points) -> Steps[Reading]:
    window = Window.fitting(scan, runner.spec.input_size, pane.pixel_size)
    [outputs] = yield from ask(runner, standardise(window.sample(pane.pixels), window.mask([scan]))[None])
    maps = dict(zip(runner.spec.maps, outputs["maps"], strict=True))
    scores = dict(zip(runner.spec.scores, outputs["scores"].tolist(), strict=True))
    return Reading(pane, scan, window, maps, scores, runner.settings)
