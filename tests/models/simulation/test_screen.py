import numpy as np
import pytest

from models.masks import fill
from models.phantom import liver_phantom
from models.simulation.air import probe_in_air
from models.simulation.screen import in_screen, with_calipers


@pytest.mark.parametrize("seed", range(4))
def test_a_screen_keeps_the_scan_at_its_offset_and_draws_round_it(seed):
    rng = np.random.default_rng(seed)
    pixels, scan = (phantom := liver_phantom(seed)).pixels, phantom.scan_outline
    screen, (dx, dy) = in_screen(pixels, scan, rng)
    inside = fill([scan], pixels.shape)
    assert pixels[~inside].mean() < 1 < screen[~fill([scan + np.array([dx, dy])], screen.shape)].mean()
    assert (screen[dy:, dx:][: pixels.shape[0], : pixels.shape[1]] == pixels)[inside].mean() > 0.98


@pytest.mark.parametrize("seed", range(4))
def test_a_probe_in_air_rings_near_its_face_and_is_dark_below(seed):
    pixels, scan = probe_in_air(np.random.default_rng(seed))
    axis = pixels[:, pixels.shape[1] // 2][fill([scan], pixels.shape)[:, pixels.shape[1] // 2]]
    assert axis[: len(axis) // 20].mean() > 20 + axis[len(axis) // 3 : len(axis) // 2].mean()


def test_calipers_mark_both_ends_on_a_copy():
    pixels = np.zeros((400, 500), np.uint8)
    marked = with_calipers(pixels, [[(100.5, 80.5), (300.5, 200.5)]], np.random.default_rng(0))
    assert min(marked[80, 100], marked[200, 300]) >= 175
    assert not pixels.any()
