import numpy as np
import pytest

from models.evaluation.cysts import circle_iou, matched
from models.evaluation.hydronephrosis import specificity_at_95


def across(x, diameter):
    return np.array([[x - diameter / 2, 0], [x + diameter / 2, 0]])


@pytest.mark.parametrize(
    ("other", "expected"),
    [(across(0, 2)[:, ::-1], 1), (across(0.2, 1), 0.25), (across(1, 2), 0.24301), (across(5, 2), 0), (across(3, 0), 0)],
)
def test_circle_iou(other, expected):
    assert circle_iou(across(0, 2), other) == pytest.approx(expected, abs=1e-5)


def test_a_cyst_is_found_once_by_its_best_pair():
    assert matched([across(0, 10), across(50, 10)], [across(1, 10), across(0, 10), across(55, 10)]) == {0: 1}


def test_specificity_is_taken_where_95_per_cent_are_found():
    truth, scores = np.array([1] * 20 + [0] * 4), np.array([0, *range(10, 29), 1, 2, 3, 15])
    assert specificity_at_95(truth, scores) == 0.75
