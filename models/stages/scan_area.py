"""The scan area. Later stages see nothing outside it, so a scanner's banners and labels never reach them."""

import numpy as np

from models.arrays import Image, Points
from models.geometry import area
from models.pane import Pane
from models.stages.outlines import trace, within
from models.stages.runner import Runner, sigmoid
from models.window import Window

LEAST_SHARE = 0.02
"""Of the pane. A smaller scan has too few pixels to read."""


def scan_input(seen: Image) -> Image:
    """The square root lifts the dim far field, whose edge is otherwise lost."""
    return np.asarray(np.sqrt(seen / 255)[None] * 4 - 1.5, np.float32)


def find_scans(runner: Runner, pane: Pane) -> list[Points]:
    """One outline, or several where a split screen has no regions. A second, closer look makes each precise."""

    def look(window: Window) -> list[Points]:
        return trace(sigmoid(runner([scan_input(window.sample(pane.pixels))])["maps"][0, 0]), window)

    size = runner.spec.input_size
    rough = look(Window.whole(pane.pixels, size))
    large = [ring for ring in rough if area(ring) > max(area(rough[0]) / 2, LEAST_SHARE * pane.pixels.size)]
    closer = (look(Window.about(ring, runner.settings["margin"], size)) or [ring] for ring in large)
    return [within(rings[0], pane) for rings in closer]
