import numpy as np
import pytest

from models.findings import LIVER_MASS, Region
from node.results.drawing import CALIPER_COLOUR, draw_findings
from node.results.wording import kind_of
from tests.support.findings import SHAPE, kidney, lesion, liver, scaled

GREY = np.full((600, 800), 90, np.uint8)


def where(pixels, colour):
    """The x and y of the pixels of about that colour."""
    return np.argwhere(np.abs(np.asarray(pixels, int) - colour).max(axis=2) < 50)[:, ::-1]


def test_there_is_one_for_each_listed_frame_in_the_reports_order_and_then_the_summary(study):
    still = study.add(liver(), lesion(width=40), kidney(y=180))
    study.add(liver())
    clip = np.stack([np.full(SHAPE, level, np.uint8) for level in (30, 60, 90)])
    moving = study.add(liver(frame=2), lesion(frame=2, width=90), pixels=clip)
    first, second, summary = captures = study.results().key_images

    sources = [capture.SourceImageSequence[0] for capture in (first, second)]
    assert [(source.ReferencedSOPInstanceUID, source.get("ReferencedFrameNumber")) for source in sources] == [
        (moving.result.sop_instance_uid, 2),
        (still.result.sop_instance_uid, None),
    ]
    assert np.median(first.pixel_array) == 60
    assert len(where(summary.pixel_array, CALIPER_COLOUR)) > 1000
    assert [capture.InstanceNumber for capture in captures] == [1, 2, 3]
    assert len({capture.SeriesInstanceUID for capture in captures}) == 1


def test_a_long_summary_continues_on_further_pages(study):
    for _ in range(12):
        study.add(liver(), lesion())
    assert sum("SourceImageSequence" not in capture for capture in study.results().key_images) == 2


def test_the_outline_and_calipers_are_drawn_where_they_are():
    found = scaled(lesion(x=400, y=300, width=200, height=120), (0.3, 0.3))
    picture = np.asarray(draw_findings(GREY, [found]))
    outline, calipers = where(picture, kind_of(LIVER_MASS).colour), where(picture, CALIPER_COLOUR)

    def reach(pixels, points):
        return np.array([np.linalg.norm(pixels + 0.5 - point, axis=1).min() for point in points])

    assert np.median(reach(outline, found.outlines[0])) < 1
    assert reach(calipers, [end for caliper in found.calipers for end in caliper.points]).max() < 1


@pytest.mark.parametrize(("x", "y"), [(400, 300), (45, 40), (755, 560)])
def test_the_label_is_whole_and_beside_the_lesion_even_in_a_corner(x, y):
    picture = np.asarray(draw_findings(GREY, [scaled(lesion(x=x, y=y, width=80, height=60), (0.3, 0.3))]))
    plate = where(picture, (0, 0, 0))
    assert np.abs(plate - (x, y)).max(axis=1).min() > 30
    assert np.ptp(plate, axis=0) == pytest.approx((240, 47), abs=25)


def test_pixels_that_are_not_square_are_shown_square():
    region = Region((0, 0, 799, 599), (0.25, 0.2), "")
    assert draw_findings(GREY, [lesion()], regions=[region]).size == (1000, 600)
