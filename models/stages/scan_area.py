"""The scan area. Later stages see nothing outside it, so a scanner's banners and labels never reach them."""

import numpy as np

from models.arrays import Image, Points
from models.geometry import area
from models.pane import Pane
from models.runtime.runner import Runner
from models.runtime.steps import Steps, ask, together
from models.stages.outlines import sigmoid, trace, within
from models.window import Window

LEAST_SHARE = 0.02
"""Of the pane. A smaller scan has too few pixels to read."""
WAIST = 0.6
"""Of the height on either side. One fan is at its tallest in the middle, and two that touch are at their lowest."""


def scan_input(seen: Image) -> Image:
    """The square root lifts the dim far field, whose edge is otherwise lost."""
    return np.asarray(np.sqrt(seen / 255)[None] * 4 - 1.5, np.float32)


def find_scans(runner: Runner, pane: Pane) -> Steps[list[Points]]:
    """One outline, or several where a split screen has no regions. A second, closer look makes each precise."""

    def look(window: Window) -> Steps[list[Points]]:
        [outputs] = yield from ask(runner, scan_input(window.sample(pane.pixels)))
        return trace(sigmoid(outputs["maps"][0]), window)

    size = runner.spec.input_size
    rough = yield from look(Window.whole(pane.pixels, size))
    large = [ring for ring in rough if area(ring) > max(area(rough[0]) / 2, LEAST_SHARE * pane.pixels.size)]
    fans = [(_between(ring, *sides), sides) for ring in large for sides in _sides_of_fans(ring)]
    closer = yield from together(look(Window.about(fan, runner.settings["margin"], size)) for fan, _ in fans)
    scans = (_between((rings or [fan])[0], *sides) for rings, (fan, sides) in zip(closer, fans, strict=True))
    return [scan for scan in (within(scan, pane) for scan in scans) if area(scan)]


def _sides_of_fans(ring: Points) -> list[tuple[float, float]]:
    """The left and right limits of each fan in the outline. Two that touch are parted at their waist."""
    window = Window.about(ring, 0, (60, 60))
    heights = window.mask([ring]).sum(axis=0)
    waist = 20 + int(heights[20:40].argmin())
    if heights[waist] > WAIST * min(heights[:waist].max(), heights[waist:].max()):
        return [(-np.inf, np.inf)]
    x = window.to_source(np.array([waist + 0.5, 0]))[0]
    return [(-np.inf, x), (x, np.inf)]


def _between(ring: Points, left: float, right: float) -> Points:
    return np.clip(ring, [left, -np.inf], [right, np.inf])
