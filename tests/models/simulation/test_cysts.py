import numpy as np
import pytest

from models.geometry import area, length, long_axis
from models.masks import fill
from models.simulation.cysts import add_cysts, draw_cyst
from models.simulation.shapes import Oval, clearance

SCAN = np.array([[250, 5], [450, 5], [695, 505], [5, 505]], float)
KIDNEY = Oval(350, 280, 300, 130, 0.2).ring()


def tissue(grey=100):
    return np.random.default_rng(0).normal(grey, grey / 12, (512, 700)).astype(np.uint8)


@pytest.mark.parametrize("seed", range(4))
def test_the_fluids_edge_is_the_outline_and_the_tissue_behind_is_brighter(seed):
    pixels, cyst = tissue(), Oval(350, 200, 90, 70, 0.3)
    draw_cyst(pixels, cyst, (350, -150), 0.3, np.random.default_rng(seed))
    edge = (np.median(pixels[fill([cyst.ring()], pixels.shape)]) + 100) / 2
    assert (pixels[150:250, 290:410] < edge).sum() == pytest.approx(area(cyst.ring()), rel=0.06)
    assert pixels[250:290, 330:370].mean() > 1.1 * pixels[250:290, 200:240].mean()


def test_cysts_span_the_sizes_lie_on_the_kidney_and_keep_apart():
    source, rng = tissue(), np.random.default_rng(0)
    frames = [add_cysts(source, KIDNEY, SCAN, rng, count=3)[1] for _ in range(20)]
    rings = [ring for frame in frames for ring in frame]
    sizes = [length(long_axis(ring)) * 105 / 300 for ring in rings]
    assert 5 <= min(sizes) < 8 < 45 < max(sizes) <= 80
    assert all(clearance(ring, SCAN) > 0 for ring in rings)
    assert {clearance(ring.mean(axis=0)[None], KIDNEY) > 0 for ring in rings} == {True, False}
    assert all(sum(fill([ring], source.shape).astype(int) for ring in frame).max() == 1 for frame in frames)
    assert np.array_equal(source, tissue())


def test_no_cyst_is_put_in_a_shadow():
    assert add_cysts(tissue(12), KIDNEY, SCAN, np.random.default_rng(0), count=3)[1] == []
