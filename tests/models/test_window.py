"""The round trip from source pixels to a network's input and back."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.geometry import Circle, length
from models.window import Window

SHAPE = (240, 320)
SPOTS = st.tuples(st.floats(100, 220), st.floats(90, 150))
PIXEL_SIZES = st.tuples(st.floats(0.2, 0.4), st.floats(0.2, 0.4))
SIZES = st.tuples(st.integers(64, 256), st.integers(64, 256))
RING = np.array([[50.0, 40.5], [270.3, 45], [260, 200]])


@st.composite
def true_shaped(draw, pixel_size):
    circle, side = Circle(160 * pixel_size[0], 120 * pixel_size[1], 60), draw(st.integers(64, 256))
    around = Window.around(circle, draw(st.floats(0.4, 0.7)), (side, side), pixel_size)
    return draw(st.sampled_from([around, Window.fitting(RING, draw(SIZES), pixel_size)]))


@st.composite
def windows(draw):
    whole, about = Window.whole(np.zeros(SHAPE), draw(SIZES)), Window.about(RING, draw(st.floats(0, 0.3)), draw(SIZES))
    window = draw(st.sampled_from([whole, about]) | PIXEL_SIZES.flatmap(true_shaped))
    return draw(st.sampled_from([window, window.mirrored(), window.resized(draw(SIZES))]))


def centre_of_mass(image):
    rows, columns = np.indices(image.shape) + 0.5
    return np.array([(image * columns).sum(), (image * rows).sum()]) / image.sum()


@given(windows(), st.lists(st.tuples(st.floats(-500, 2000), st.floats(-500, 2000)), min_size=1))
def test_points_come_back_where_they_were(window, points):
    assert window.to_source(window.from_source(np.array(points))) == pytest.approx(np.array(points), abs=1e-6)


@given(windows(), SPOTS)
def test_what_a_network_sees_maps_back_to_within_a_tenth_of_a_pixel(window, spot):
    rows, columns = np.indices(SHAPE) + 0.5
    image = 255 * np.exp(-((columns - spot[0]) ** 2 + (rows - spot[1]) ** 2) / (2 * 7**2))
    assert window.to_source(centre_of_mass(window.sample(image))) == pytest.approx(spot, abs=0.1)


@given(st.data(), PIXEL_SIZES, st.floats(0, np.pi))
def test_a_millimetre_is_as_long_in_every_direction_in_a_true_shaped_window(data, pixel_size, angle):
    window = data.draw(true_shaped(pixel_size))
    across, turned = (np.array([[0, 0], [np.cos(turn), np.sin(turn)]]) / pixel_size for turn in (0, angle))
    assert length(window.from_source(turned)) == pytest.approx(length(window.from_source(across)))
