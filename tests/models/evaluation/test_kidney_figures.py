import numpy as np
import pytest

from models.data.example import Example
from models.evaluation.cysts import circle_iou, cyst_figures, matched
from models.evaluation.hydronephrosis import specificity_at_95
from models.evaluation.trial import Case
from models.findings import LONG_AXIS, RENAL_CYST, Caliper, Finding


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


def test_cyst_figures_count_misses_and_false_cysts():
    def case(truths, pairs):
        found = [Finding(RENAL_CYST, 1, (), None, (Caliper(LONG_AXIS, pair, None),)) for pair in pairs]
        return Case(Example("", "", "", None, cyst_calipers=truths), found)

    cases = [case((across(0, 10), across(50, 10)), [across(0, 11)]), case((), [across(0, 10), across(50, 10)])]
    figures = {one.key: one.value for one in cyst_figures(cases)}
    assert (figures["cyst_precision"], figures["cyst_recall"], figures["cyst_length_bias"]) == (0.3333, 0.5, 0.1)


def test_specificity_is_taken_where_95_per_cent_are_found():
    truth, scores = np.array([1] * 20 + [0] * 4), np.array([0, *range(10, 29), 1, 2, 3, 15])
    assert specificity_at_95(truth, scores) == 0.75
