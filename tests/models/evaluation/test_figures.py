"""The arithmetic of the figures, on cases whose answers are known."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from models.data.example import Example
from models.data.sets import LIVER_AUL
from models.evaluation.figures import auc, estimate, share
from models.evaluation.liver import mass_section, otsu_threshold
from models.evaluation.trial import Case, Trial
from models.findings import LIVER, LIVER_MASS, LONG_AXIS, Algorithm, Caliper, Finding

MODEL = Algorithm("test", "1", "", ())


def square(left, side):
    return ((left, 10), (left + side, 10), (left + side, 10 + side), (left, 10 + side))


def case(name, malignant, found):
    masses = () if malignant is None else (np.array(square(10, 20), float),)
    example = Example(LIVER_AUL, name, name, lambda: np.zeros((100, 100), np.uint8), masses=masses, malignant=malignant)
    findings = [Finding(LIVER, 1, (square(0, 80),), MODEL, scores={"mass_present": 0.9 if found else 0.1})]
    for ring, score in found:
        calipers = (Caliper(LONG_AXIS, (ring[0], ring[2]), None),)
        findings.append(Finding(LIVER_MASS, 1, (ring,), MODEL, calipers, {"malignancy": score}))
    return Case(example, findings)


def test_mass_figures_count_misses_and_wrong_boxes(monkeypatch):
    cases = [
        case("exact", True, [(square(10, 20), 0.9)]),
        case("large", False, [(square(10, 22), 0.2)]),
        case("elsewhere", True, [(square(60, 20), 0.8)]),
        case("missed", True, []),
        case("healthy", None, []),
    ]
    monkeypatch.setattr(Trial, "cases", lambda *_: cases)
    figures = {one.key: one.value for one in mass_section(Trial(None, "val", None, None)).figures}
    assert figures["mass_dice"] == pytest.approx((1 + 800 / 884) / 4, abs=1e-4)
    assert figures["mass_recall"] == 0.5
    assert figures["extra_boxes"] == 0.25
    assert figures["long_axis_error"] == pytest.approx(0.05)
    assert figures["mass_presence_auc"] == 0.875
    assert figures["malignancy_auc"] == pytest.approx(2 / 3, abs=1e-4)


def test_auc_agrees_with_scikit_learn_when_scores_tie():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=200)
    scores = rng.integers(5, size=200) + truth
    assert auc(truth, scores) == pytest.approx(roc_auc_score(truth, scores))


def test_frames_of_one_group_do_not_narrow_the_interval():
    rows = [(str(group), group % 2) for group in range(10)]
    once, repeated = (estimate("", "", np.mean, rows * times) for times in (1, 20))
    assert (once.low, once.high) == (repeated.low, repeated.high)
    assert once.low < 0.5 < once.high


def test_one_group_does_not_make_a_figure_certain():
    figure = estimate("", "", np.mean, [("volunteer", dice) for dice in (0.5, 0.6, 0.8, 0.9)])
    assert figure.low < 0.6 < 0.8 < figure.high


def test_none_of_twenty_is_not_certainly_none():
    figure = share("", "", [(str(group), False) for group in range(20)])
    assert (figure.value, figure.high) == (0, pytest.approx(0.168, abs=1e-3))


def test_one_class_gives_no_auc():
    assert estimate("", "", auc, [("a", 1, 0.2), ("b", 1, 0.4)]).value is None


def test_otsu_parts_the_misses_from_the_hits():
    assert otsu_threshold([0, 0, 0.1, 0.7, 0.8, 0.9]) == pytest.approx(0.4, abs=0.01)
