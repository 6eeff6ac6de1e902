"""From the frame network's candidates to liver masses: confirmed, outlined, measured and scored."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Image, Points
from models.findings import LIVER, LIVER_MASS, LONG_AXIS, SHORT_AXIS, Finding
from models.geometry import Circle, depth_inside, enclosing_circle, long_axis, short_axis
from models.runtime.runner import Runner
from models.runtime.steps import Steps, ask, together
from models.stages.frame import Candidate, Reading
from models.stages.inputs import standardise
from models.stages.lesions import Lesions, distinct, finding
from models.stages.outlines import caliper, logit, sigmoid, trace, within
from models.window import Window

SUREST = 4.0
"""In logits. Scores are trained to stop about here but maps aren't, so one sure cell would outvote the rest."""


@dataclass(frozen=True)
class Look:
    """What the mass network made of one crop. Scores are logits."""

    window: Window
    outline: Image
    is_mass: float
    malignant: float


def find_masses(runner: Runner, reading: Reading) -> Steps[Lesions]:
    candidates = [one for one in reading.candidates(LIVER_MASS) if reading.near(LIVER, one.circle, reach=0.25)]
    examined = yield from together(_examine(runner, reading, one) for one in candidates)
    masses = distinct(mass for _, mass in examined if mass)
    strongest = max((score for score, _ in examined), default=0.0)
    return Lesions(masses, {"mass_present": strongest})


def _examine(runner: Runner, reading: Reading, candidate: Candidate) -> Steps[tuple[float, Finding | None]]:
    """The second look is mirrored, and centred on what the first saw. The third is told the outline."""
    settings, pane = runner.settings, reading.pane
    first = yield from _look(runner, reading, _crop(runner, reading, candidate.circle))
    rough = _outline(reading, [first], candidate.circle, settings["outline_level"])
    if rough is None or first.is_mass < 0:
        return _detection(reading, candidate, [first, first]), None
    circle = enclosing_circle(rough, pane.pixel_size)
    second = yield from _look(runner, reading, _crop(runner, reading, circle).mirrored())
    detection = _detection(reading, candidate, [first, second])
    outline = _outline(reading, [first, second], circle, settings["outline_level"])
    if outline is None or detection < settings["report"]:
        return detection, None

    window = _crop(runner, reading, enclosing_circle(outline, pane.pixel_size))
    guided = yield from _look(runner, reading, window, guide=[outline])
    evidence = np.mean([look.malignant for look in (first, second, guided)])
    malignancy = float(sigmoid(settings["malignancy_slope"] * evidence + settings["malignancy_bias"]))
    axis = long_axis(outline, pane.pixel_size)
    return detection, finding(
        LIVER_MASS,
        [outline],
        runner,
        pane,
        scores={"detection": detection, "malignancy": malignancy},
        calipers=(
            caliper(LONG_AXIS, axis, pane),
            caliper(SHORT_AXIS, short_axis(outline, axis, pane.pixel_size), pane),
        ),
        assessment="suspicious" if malignancy >= settings["suspicious"] else "indeterminate",
    )


def _detection(reading: Reading, candidate: Candidate, looks: list[Look]) -> float:
    """The mean of the votes of the frame network's map, its score for the whole frame, and each look."""
    votes = [min(float(logit(candidate.score)), SUREST), reading.scores[LIVER_MASS], *(look.is_mass for look in looks)]
    return float(sigmoid(sum(votes) / len(votes)))


def _crop(runner: Runner, reading: Reading, circle: Circle) -> Window:
    return Window.around(circle, runner.settings["d_over_l"], runner.spec.input_size, reading.pane.pixel_size)


def _look(runner: Runner, reading: Reading, window: Window, guide: list[Points] | None = None) -> Steps[Look]:
    seen = standardise(window.sample(reading.pane.pixels), window.mask([reading.scan]))
    [outputs] = yield from ask(runner, np.stack([seen, window.mask(guide or [])], dtype=np.float32))
    return Look(window, sigmoid(outputs["maps"][0]), *outputs["scores"].tolist())


def _outline(reading: Reading, looks: list[Look], circle: Circle, level: float) -> Points | None:
    """The part nearest the circle's centre, where the looks and the frame network together see a mass."""
    window = looks[-1].window
    grid = window.resized(looks[-1].outline.shape[::-1])
    maps = [look.window.carry(look.outline, grid) for look in looks] + [reading.seen_through(LIVER_MASS, grid)]
    centre = (circle.x / reading.pane.pixel_size[0], circle.y / reading.pane.pixel_size[1])
    parts = trace(np.mean(maps, axis=0), window, level)
    return within(max(parts, key=lambda part: depth_inside(part, centre)), reading.pane) if parts else None
