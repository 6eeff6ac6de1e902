import numpy as np
import pytest

from models.errors import ModelError
from models.geometry import length, long_axis, short_axis
from models.masks import fill
from models.phantom import kidney_phantom, liver_phantom
from models.simulation.shapes import clearance


def millimetres(ring, phantom):
    return length(long_axis(ring)) * phantom.mm_per_pixel


@pytest.mark.parametrize("seed", range(3))
def test_a_kidney_and_its_cysts_have_the_sizes_asked_for(seed):
    phantom = kidney_phantom(seed, 112, (24, 11))
    rings = [phantom.kidney_outline, *phantom.cyst_outlines]
    assert [millimetres(ring, phantom) for ring in rings] == pytest.approx([112, 24, 11])
    assert all(clearance(ring, phantom.scan_outline) > 0 for ring in rings)
    kidney, *cysts = (np.median(phantom.pixels[fill([ring], phantom.pixels.shape)]) for ring in rings)
    assert max(cysts) < 0.7 * kidney


@pytest.mark.parametrize("seed", range(3))
def test_a_mass_has_the_axes_asked_for_and_lies_in_the_liver(seed):
    phantom = liver_phantom(seed, (32, 20))
    ring = phantom.mass_outline
    axes = [millimetres(ring, phantom), length(short_axis(ring, long_axis(ring))) * phantom.mm_per_pixel]
    assert axes == pytest.approx([32, 20], rel=1e-3)
    assert clearance(ring, phantom.liver_outline) > 0


def test_a_seed_gives_one_picture():
    one, again, other = (kidney_phantom(seed, cysts_mm=(15,)).pixels for seed in (1, 1, 2))
    assert np.array_equal(one, again)
    assert not np.array_equal(one, other)


@pytest.mark.parametrize(
    "make", [lambda: liver_phantom(0, (10, 20)), lambda: kidney_phantom(0, 200), lambda: kidney_phantom(0, 100, (1,))]
)
def test_an_impossible_size_is_refused_with_the_range(make):
    with pytest.raises(ModelError, match=r"\d+ to \d+ mm"):
        make()
