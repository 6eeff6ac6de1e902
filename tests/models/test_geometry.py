"""Axes, circles and masks of outlines whose true sizes are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.geometry import Circle, area, enclosing_circle, length, long_axis, short_axis
from models.masks import fill
from models.stages.outlines import sigmoid, trace
from models.training.targets import boxes, coverage
from models.window import Window

PIXEL_SIZES = st.tuples(st.floats(0.1, 0.6), st.floats(0.1, 0.6))


def ellipse(long, short, angle=0.0, centre=(100, 100)):
    turn = np.linspace(0, 2 * np.pi, 360, endpoint=False)
    points = (long / 2 * np.cos(turn) + 1j * short / 2 * np.sin(turn)) * np.exp(1j * angle)
    return np.column_stack([points.real, points.imag]) + centre


@given(st.floats(5, 120), st.floats(0.3, 0.9), st.floats(0, np.pi), PIXEL_SIZES)
def test_axes_are_true_and_at_right_angles_in_millimetres(long, ratio, angle, pixel_size):
    ring = ellipse(long, long * ratio, angle) / pixel_size
    first = long_axis(ring, pixel_size)
    second = short_axis(ring, first, pixel_size)
    assert length(first, pixel_size) == pytest.approx(long, rel=1e-3)
    assert length(second, pixel_size) == pytest.approx(long * ratio, rel=2e-3)
    one, other = ((ends[1] - ends[0]) * pixel_size for ends in (first, second))
    assert one @ other == pytest.approx(0, abs=1e-6)
    assert enclosing_circle(ring, pixel_size).diameter == pytest.approx(long, rel=2e-3)


def test_the_short_axis_does_not_span_a_gap():
    fork = np.array([[0, 15], [100, 0], [100, 10], [40, 15], [100, 20], [100, 30]], float)
    assert length(short_axis(fork, np.array([[0.0, 15], [100, 15]]))) == pytest.approx(12, abs=0.2)


def test_box_overlap():
    assert Circle(0, 0, 10).box_iou(Circle(5, 0, 10)) == pytest.approx(1 / 3)
    assert Circle(0, 0, 10).box_iou(Circle(1, 1, 5)) == pytest.approx(1 / 4)
    assert Circle(0, 0, 10).box_iou(Circle(11, 0, 10)) == 0


def test_a_mask_holds_the_pixels_whose_centres_are_inside():
    mask = fill([[(2, 1), (5, 1), (5, 3), (2, 3)]], (5, 7))
    assert np.argwhere(mask).tolist() == [[row, column] for row in (1, 2) for column in (2, 3, 4)]


@given(st.floats(20, 90), st.floats(0, np.pi))
def test_a_perfect_map_is_traced_to_the_true_size(long, angle):
    ring = ellipse(long, 0.7 * long, angle)
    window = Window.around(enclosing_circle(ring), 0.6, (140, 140))
    [traced] = trace(coverage(window, [ring]), window)
    assert length(long_axis(traced)) == pytest.approx(long, rel=0.01)
    assert area(traced) == pytest.approx(area(ring), rel=0.02)


@pytest.mark.parametrize("d_over_l", [0.6, 0.9])
def test_a_box_label_is_the_enclosing_circle_at_the_set_ratio(d_over_l):
    window = Window.whole(np.zeros((200, 200)), (200, 200))
    side = np.exp(boxes(window, [ellipse(54, 20, 1)], d_over_l)[2, 25, 25]) * 200 / 4
    assert 54 / side == pytest.approx(d_over_l, rel=1e-3)


def test_an_outline_follows_its_map_by_much_less_than_a_cell():
    window = Window.whole(np.zeros((140, 140)), (140, 140))
    distance = np.hypot(*(np.mgrid[:35, :35] - 17.2)).astype(np.float32)
    for radius in np.linspace(10, 10.25, 6):
        [ring] = trace(sigmoid(np.float32(radius) - distance), window)
        assert length(long_axis(ring)) / 4 == pytest.approx(2 * radius, abs=0.02)
