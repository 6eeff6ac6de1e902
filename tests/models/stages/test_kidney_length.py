from types import SimpleNamespace

import numpy as np
import pytest

from models.pane import Pane
from models.simulation.shapes import Oval
from models.stages.kidney_length import kidney_length

SCAN = np.array([[20, 20], [620, 20], [620, 460], [20, 460]], float)


def lengths(*parts, mm_per_pixel=(0.3, 0.3)):
    pane = Pane(np.zeros((480, 640), np.uint8), mm_per_pixel)
    reading = SimpleNamespace(pane=pane, scan=SCAN, organ=lambda _: [part.ring() for part in parts])
    return [caliper.mm for caliper in kidney_length(reading)]


def test_a_long_axis_view_is_measured_from_pole_to_pole():
    assert lengths(Oval(320, 240, 350, 150, 0.4)) == [pytest.approx(105, abs=0.02)]


def test_the_view_is_judged_in_millimetres():
    assert lengths(Oval(320, 240, 200, 180), mm_per_pixel=(0.5, 0.25)) == [100]
    assert lengths(Oval(320, 240, 300, 140), mm_per_pixel=(0.25, 0.5)) == []


@pytest.mark.parametrize(
    "parts",
    [[Oval(320, 240, 200, 160)], [Oval(197, 240, 350, 150)], [Oval(200, 240, 200, 90), Oval(450, 240, 200, 90)]],
    ids=["cut across", "a pole at the edge", "split by a shadow"],
)
def test_other_views_get_no_length(parts):
    assert lengths(*parts) == []
