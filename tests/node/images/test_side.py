import pytest

from node.images.header import read_header
from node.images.side import stated_side
from tests.support.dicom import item, scanner_file


@pytest.mark.parametrize(
    ("attributes", "side"),
    [
        ({}, None),
        ({"BodyPartExamined": "ABDOMEN"}, None),
        ({"BodyPartExamined": "KIDNEY"}, "right"),
        ({"BodyPartExamined": "ABDOMEN", "ImageLaterality": "R"}, "right"),
        ({"BodyPartExamined": "ABDOMEN", "ImageLaterality": "U"}, None),
        ({"BodyPartExamined": "KIDNEY", "ImageLaterality": "L"}, None),
    ],
)
def test_the_series_laterality_names_a_kidney_only_in_a_series_of_that_kidney(attributes, side):
    assert stated_side(item(Laterality="R", **attributes)) == side


def test_a_real_scanners_laterality_on_a_midline_organ_is_no_side():
    header = read_header(scanner_file("aloka"))
    assert (header.Laterality, stated_side(header)) == ("R", None)
