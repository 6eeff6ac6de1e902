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
    closer = yield from together(look(Window.about(ring, runner.settings["margin"], size)) for ring in large)
    scans = (within((rings or [ring])[0], pane) for rings, ring in zip(closer, large, strict=True))
    return [scan for scan in scans if area(scan)]
