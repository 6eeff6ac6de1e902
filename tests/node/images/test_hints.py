"""The header's hints of other anatomy raise the bar for the view check, and decide nothing by themselves."""

import pytest
from pydicom import Dataset

from models.findings import LIVER, Algorithm, Finding
from node.images.errors import OutOfScope
from node.images.hints import require_sureness

HINTS = [{"HeartRate": 72}, {"BodyPartExamined": "BREAST"}, {"ImageType": ["ORIGINAL", "PRIMARY", "OBSTETRICAL"]}]


def check(attributes, scores):
    header = Dataset()
    header.update(attributes)
    model = Algorithm("frame", "1", "", (LIVER,))
    frames = [[Finding(LIVER, 1, (), model, scores={"detection": score})] if score else [] for score in scores]
    try:
        require_sureness(header, frames)
    except OutOfScope as reason:
        return str(reason)
    return None


@pytest.mark.parametrize("hint", HINTS)
def test_a_hint_is_outweighed_only_by_a_sure_and_steady_view(hint):
    assert check(hint, [0.97]) is None
    assert check(hint, [0.97, 0.95, 0]) is None
    assert "suggests other anatomy" in check(hint, [0.8])
    assert "suggests other anatomy" in check(hint, [0.97, 0, 0.8, 0.95])


@pytest.mark.parametrize("header", [{}, {"HeartRate": 0}, {"HeartRate": None}, {"BodyPartExamined": "ABDOMEN"}])
def test_without_a_hint_the_view_check_stands(header):
    assert check(header, [0.75, 0, 0]) is None
