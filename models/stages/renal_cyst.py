"""From the frame network's candidates to possible renal cysts: confirmed, outlined, and measured between landmarks."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Image, Points
from models.findings import KIDNEY, LONG_AXIS, RENAL_CYST, Finding
from models.geometry import Circle, depth_inside, enclosing_circle
from models.pane import Pane
from models.runtime.runner import Runner
from models.runtime.steps import Steps, ask, together
from models.stages.dark_spots import dark_spots
from models.stages.frame import Candidate, Reading
from models.stages.inputs import standardise
from models.stages.landmarks import corrected, peak
from models.stages.lesions import Lesions, distinct, finding
from models.stages.outlines import caliper, logit, sigmoid, trace, within
from models.window import Window

REACH = 0.6
"""In diameters. An exophytic cyst's centre lies outside the kidney, so it is enough that its circle touches it."""
SMALL = np.array([7.0, 10, 14, 20])
"""The diameters at which small cysts are sought, in pixels of a view in which the kidney is `KIDNEY_PIXELS` long."""
KIDNEY_PIXELS = 154
MOST_SMALL = 6


@dataclass(frozen=True)
class Cyst:
    """`landmarks` is the pair as the heatmaps place it, and `calipers` that pair after the correction.

    `sureness` is the lower of the two looks' logits: a pyramid or a vessel seldom deceives both.
    """

    outline: Points
    landmarks: Points
    calipers: Points
    sureness: float


def find_cysts(runner: Runner, reading: Reading) -> Steps[Lesions]:
    candidates = [one for one in reading.candidates(RENAL_CYST) if reading.near(KIDNEY, one.circle, REACH)]
    cysts = yield from together(_examine(runner, reading, one) for one in candidates + _small_candidates(reading))
    return Lesions(distinct(cyst for cyst in cysts if cyst))


def _small_candidates(reading: Reading) -> list[Candidate]:
    """Under 10 mm a cyst is about one cell of the frame network's map, so the kidney's darkest spots are tried too."""
    size, kidney = reading.pane.pixel_size, reading.organ(KIDNEY)[0]
    whole = enclosing_circle(kidney, size)
    window = Window.around(whole, KIDNEY_PIXELS / 192, (192, 192), size)
    strength = reading.seen_through(RENAL_CYST, window)
    region = window.from_source(kidney + 0.15 * (kidney - kidney.mean(axis=0))).clip(0, 191)
    spots = dark_spots(window.sample(reading.pane.pixels), region, SMALL)
    scores = {spot: float(strength[int(spot.y), int(spot.x)]) for spot in spots}
    kept: list[Circle] = []
    for spot in sorted(spots, key=lambda spot: -spots[spot] * (scores[spot] + 1e-4) ** 0.25):
        if len(kept) < MOST_SMALL and all(spot.box_iou(other) < 0.2 for other in kept):
            kept.append(spot)
    zoom = KIDNEY_PIXELS / whole.diameter
    return [
        Candidate(Circle(x, y, spot.diameter / zoom), scores[spot])
        for spot in kept
        for x, y in [window.to_source(np.array([spot.x, spot.y])) * size]
    ]


def measure_cyst(runner: Runner, pane: Pane, scan: Points, box: Circle, least: float = -np.inf) -> Steps[Cyst | None]:
    """The second look is mirrored, and centred on what the first saw. The correction's box is the one they agree on.

    There is no second look where the first's logit is under `least`.
    """
    window = _crop(runner, pane, box)
    maps, first = yield from _look(runner, pane, scan, window)
    if first < least or (rough := _outline(maps[0], window)) is None:
        return None
    centred = _crop(runner, pane, enclosing_circle(rough, pane.pixel_size))
    mirrored, second = yield from _look(runner, pane, scan, centred.mirrored())
    grid = centred.resized(maps[0].shape[::-1])
    # In a mirror the left end is the right one.
    area, *ends = (np.array([window.carry(one, grid) for one in maps]) + mirrored[[0, 2, 1], :, ::-1]) / 2
    if (outline := _outline(area, centred)) is None:
        return None
    landmarks = grid.to_source(np.array([peak(heat) for heat in ends]))
    stronger, agreed = int(np.argmax([heat.max() for heat in ends])), enclosing_circle(outline, pane.pixel_size)
    calipers = corrected(landmarks, stronger, agreed, runner.settings["tolerance"], pane.pixel_size)
    return Cyst(within(outline, pane), landmarks, within(calipers, pane), min(first, second))


def _examine(runner: Runner, reading: Reading, candidate: Candidate) -> Steps[Finding | None]:
    pane, share = reading.pane, runner.settings["frame_share"]
    cyst = yield from measure_cyst(runner, pane, reading.scan, candidate.circle, least=0)
    if cyst is None:
        return None
    detection = float(sigmoid(share * logit(candidate.score) + (1 - share) * cyst.sureness))
    if detection < runner.settings["report"]:
        return None
    calipers = (caliper(LONG_AXIS, cyst.calipers, pane),)
    return finding(RENAL_CYST, [cyst.outline], runner, pane, {"detection": detection}, calipers=calipers)


def _crop(runner: Runner, pane: Pane, box: Circle) -> Window:
    return Window.around(box, 1 / (1 + 2 * runner.settings["margin"]), runner.spec.input_size, pane.pixel_size)


def _look(runner: Runner, pane: Pane, scan: Points, window: Window) -> Steps[tuple[Image, float]]:
    """The outline's and the two ends' probabilities, and the logit of its being a cyst."""
    [outputs] = yield from ask(runner, standardise(window.sample(pane.pixels), window.mask([scan]))[None])
    return sigmoid(outputs["maps"]), float(outputs["scores"][0])


def _outline(probability: Image, window: Window) -> Points | None:
    """The part nearest the window's centre."""
    return max(trace(probability, window), key=lambda part: depth_inside(part, tuple(window.centre)), default=None)
