import numpy as np
import pytest

from models.geometry import Circle
from models.stages.landmarks import corrected, peak

BOX = Circle(50, 100, 40)


@pytest.mark.parametrize("point", [(7.3, 11.9), (12.0, 4.5), (0.5, 23.5)])
def test_a_peak_is_read_between_the_cells(point):
    y, x = np.mgrid[:24, :24] + 0.5
    assert peak(0.6 * np.exp(-((x - point[0]) ** 2 + (y - point[1]) ** 2) / 3)) == pytest.approx(point, abs=1e-3)


def test_a_flat_heatmap_still_gives_a_point():
    assert np.isfinite(peak(np.zeros((24, 24)))).all()


def test_a_pair_within_the_tolerance_is_left_alone():
    pair = np.array([[31, 100], [69.5, 100]])
    assert corrected(pair, 0, BOX, 0.05, (1, 1)).tolist() == pair.tolist()


@pytest.mark.parametrize(("stronger", "expected"), [(0, [[30, 49], [70, 51]]), (1, [[45, 40], [55, 60]])])
def test_the_weaker_point_mirrors_the_stronger_in_tall_pixels_too(stronger, expected):
    assert corrected(np.array([[30.0, 49], [55, 60]]), stronger, BOX, 0.05, (1, 2)).tolist() == expected
