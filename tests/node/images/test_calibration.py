"""Where millimetres come from, and when there are none. The spot is 100 by 40 pixels."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from node.images import calibration as note
from node.images.layout import MAX_REGIONS, find_windows
from node.images.limits import Limits
from node.images.wrap import tissue_region, wrap_frames
from tests.support.dicom import ScriptedAnalyser, dual_screen, item, lesions, save, spot_frame, trace_region
from workers.analysis import analyse_file

FRAME = spot_frame((160, 100, 100, 40))
SCREEN = (0, 0, 319, 239)
DERIVED = ["DERIVED", "SECONDARY"]


@pytest.fixture(scope="module")
def analyse(tmp_path_factory):
    path = tmp_path_factory.mktemp("calibration") / "image.dcm"
    return lambda image: analyse_file(save(image, path), ScriptedAnalyser(), Limits())


def image(*regions, pixels=FRAME, **attributes):
    if regions:
        attributes["SequenceOfUltrasoundRegions"] = list(regions)
    return wrap_frames(pixels, None, **attributes)


def region(mm=0.3, box=SCREEN, **attributes):
    return tissue_region(box, mm, **attributes)


def without(dataset, keyword):
    delattr(dataset, keyword)
    return dataset


def axes(result):
    return [caliper.mm for lesion in lesions(result) for caliper in lesion.calipers]


UNITLESS = {"PhysicalUnitsXDirection": 0, "PhysicalUnitsYDirection": 0}
BELOW, ABOVE = (0, 160, 319, 239), (0, 0, 319, 159)

IN_REGION = {
    "alone": image(region()),
    "in part of the screen": image(region(box=(50, 30, 280, 200))),
    "against Pixel Spacing": image(region(), PixelSpacing=[0.5, 0.5]),
    "against a placeholder": image(region(), PixelSpacing=[1, 1]),
    "against Imager Pixel Spacing": image(region(), ImagerPixelSpacing=[0.2, 0.2]),
    "against Pixel Aspect Ratio": image(region(), PixelAspectRatio=[4, 3]),
    "derived, with nothing against it": image(region(), ImageType=DERIVED),
    "derived, with a rounded Pixel Spacing": image(region(), ImageType=DERIVED, PixelSpacing=[0.303, 0.303]),
    "negative across": image(region((-0.3, 0.3))),
    "negative down": image(region((0.3, -0.3))),
    "one pixel past the image": image(region(box=(0, 0, 320, 240))),
    "after a spectral trace": image(trace_region(BELOW), region(box=ABOVE), PixelSpacing=[0.5, 0.5]),
    "after an M-mode trace": image(trace_region(BELOW, 2), region(box=ABOVE)),
    "set into a larger trace": image(trace_region(SCREEN, 2), region(box=(90, 50, 230, 150))),
    "after a region with no format": image(region(10, RegionSpatialFormat=0, **UNITLESS), region(box=ABOVE)),
    "within a 2D region with no units": image(region(10, **UNITLESS), region(box=ABOVE)),
    "beside a grey bar": image(region(0, (0, 0, 20, 99), RegionSpatialFormat=0, RegionDataType=17), region()),
    "beside an ECG with no width": image(region(), region(0, (9, 200, 9, 230), RegionSpatialFormat=4)),
    "stated twice": image(region(), region(), region(box=(100, 60, 220, 140))),
    "with no data type": image(without(region(), "RegionDataType")),
}


@pytest.mark.parametrize("case", IN_REGION)
def test_the_scale_is_the_2d_regions(analyse, case):
    result = analyse(IN_REGION[case])
    assert [(each.mm_per_pixel, each.scale_note) for each in result.regions] == [((0.3, 0.3), note.FROM_REGION)]
    assert axes(result) == pytest.approx([30, 12], abs=0.2)
    (left, _), (right, _) = lesions(result)[0].calipers[0].points
    assert (left, right) == pytest.approx((110, 210), abs=0.2)


def test_a_negative_delta_mirrors_nothing(analyse):
    pixels = spot_frame((80, 60, 60, 30))
    negative, positive = (analyse(wrap_frames(pixels, mm)) for mm in (-0.3, 0.3))
    assert negative.findings == positive.findings


@pytest.mark.parametrize("attributes", [{}, {"SequenceOfUltrasoundRegions": []}, {"ImageType": None}])
def test_pixel_spacing_serves_where_there_is_no_region_and_gives_rows_first(analyse, attributes):
    result = analyse(image(PixelSpacing=[0.2, 0.4], **attributes))
    assert [(each.mm_per_pixel, each.scale_note) for each in result.regions] == [((0.4, 0.2), note.FROM_PIXEL_SPACING)]
    assert axes(result) == pytest.approx([40, 8], abs=0.2)


NO_SCALE = {
    "nothing stated": (image(), note.NONE_GIVEN),
    "Pixel Aspect Ratio alone": (image(PixelAspectRatio=[4, 3]), note.NONE_GIVEN),
    "Imager Pixel Spacing alone": (image(ImagerPixelSpacing=[0.3, 0.3]), note.NONE_GIVEN),
    "empty Pixel Spacing": (image(PixelSpacing=None), note.NONE_GIVEN),
    "Pixel Spacing of 1 by 1": (image(PixelSpacing=["1.000", "1"]), note.PLACEHOLDER),
    "Pixel Spacing of 96 dots per inch": (image(PixelSpacing=["0.2646", "0.2646"]), note.PLACEHOLDER),
    "Pixel Spacing of 72 dots per inch": (image(PixelSpacing=["0.352778", "0.352778"]), note.PLACEHOLDER),
    "Pixel Spacing of zero": (image(PixelSpacing=[0, 0]), note.NOT_A_LENGTH),
    "negative Pixel Spacing": (image(PixelSpacing=[-0.3, 0.3]), note.NOT_A_LENGTH),
    "half a Pixel Spacing": (image(PixelSpacing=0.3), note.NOT_A_LENGTH),
    "Pixel Spacing in micrometres": (image(PixelSpacing=[300, 300]), note.IMPLAUSIBLE),
    "derived, with Pixel Spacing": (image(PixelSpacing=[0.3, 0.3], ImageType=DERIVED), note.DERIVED_SPACING),
    "derived, against Pixel Spacing": (
        image(region(), PixelSpacing=[0.6, 0.6], ImageType=DERIVED),
        note.DERIVED_DISAGREES,
    ),
    "derived, against Imager Pixel Spacing": (
        image(region(), ImagerPixelSpacing=[0.2, 0.2], ImageType=DERIVED),
        note.DERIVED_DISAGREES,
    ),
    "delta of zero": (image(region((0.3, 0)), PixelSpacing=[0.3, 0.3]), note.NOT_A_LENGTH),
    "delta not a number": (image(region((math.nan, 0.3))), note.NOT_A_LENGTH),
    "infinite delta": (image(region(math.inf)), note.NOT_A_LENGTH),
    "delta absent": (image(without(region(), "PhysicalDeltaY")), note.NOT_A_LENGTH),
    "under 0.5 cm deep": (image(region(0.0205)), note.IMPLAUSIBLE),
    "over 40 cm deep": (image(region(1.67)), note.IMPLAUSIBLE),
    "one axis ten times the other": (image(region((3, 0.3))), note.IMPLAUSIBLE),
    "no units": (image(region(**UNITLESS), PixelSpacing=[0.3, 0.3]), note.NOT_IN_CENTIMETRES),
    "seconds across": (image(region(PhysicalUnitsXDirection=4)), note.NOT_IN_CENTIMETRES),
    "no 2D region": (image(region(RegionSpatialFormat=0), PixelSpacing=[0.3, 0.3]), note.NOT_IN_CENTIMETRES),
    "halved after capture": (image(region(box=(80, 30, 595, 414)), PixelSpacing=[0.3, 0.3]), note.OUTSIDE_IMAGE),
    "shrunk a little": (image(region(box=(0, 0, 319, 245))), note.OUTSIDE_IMAGE),
    "shrunk, as only its trace shows": (image(region(), trace_region((0, 240, 639, 479))), note.OUTSIDE_IMAGE),
    "a corner absent": (image(without(region(), "RegionLocationMaxX1")), note.DAMAGED_REGIONS),
    "corners swapped": (image(region(box=(319, 239, 0, 0))), note.DAMAGED_REGIONS),
    "an empty item": (image(item()), note.NOT_IN_CENTIMETRES),
    "too many regions": (image(*[region()] * (MAX_REGIONS + 1)), note.DAMAGED_REGIONS),
    "two scales for one pane": (image(region(), region(0.5)), note.REGIONS_DISAGREE),
}


@pytest.mark.parametrize("case", NO_SCALE)
def test_without_a_trustworthy_scale_there_are_outlines_a_reason_and_no_millimetres(analyse, case):
    dataset, reason = NO_SCALE[case]
    result = analyse(dataset)
    assert result.status == "analysed"
    assert [(each.mm_per_pixel, each.scale_note) for each in result.regions] == [(None, reason)]
    assert axes(result) == [None, None]
    assert np.ptp(lesions(result)[0].outlines[0], axis=0) == pytest.approx([100, 40], abs=0.5)


@pytest.mark.parametrize("mm", [0.021, 1.66])
def test_depths_just_within_the_bounds_are_believed(analyse, mm):
    assert axes(analyse(wrap_frames(FRAME, mm)))[0] == pytest.approx(100 * mm, rel=0.005)


def test_each_image_of_a_series_has_its_own_scale(analyse):
    series = [wrap_frames(FRAME, mm, SeriesInstanceUID="1.2.3") for mm in (0.2, 0.4, None)]
    assert [axes(analyse(each))[0] for each in series] == [pytest.approx(20, abs=0.1), pytest.approx(40, abs=0.1), None]


def test_the_long_axis_is_the_longer_in_millimetres_not_in_pixels(analyse):
    (lesion,) = lesions(analyse(wrap_frames(spot_frame((160, 120, 100, 70)), (0.2, 0.4))))
    assert [caliper.mm for caliper in lesion.calipers] == pytest.approx([28, 20], abs=0.2)
    assert np.ptp(lesion.calipers[0].points, axis=0)[1] == pytest.approx(70, abs=0.5)


def test_pixel_aspect_ratio_shapes_the_axes_without_giving_a_scale(analyse):
    (lesion,) = lesions(analyse(image(pixels=spot_frame((160, 120, 100, 70)), PixelAspectRatio=[2, 1])))
    assert np.ptp(lesion.calipers[0].points, axis=0)[1] == pytest.approx(70, abs=0.5)


def test_each_pane_of_a_dual_screen_has_its_own_scale(analyse):
    dual = dual_screen(FRAME, 0.2, FRAME, 0.5, PixelSpacing=[0.2, 0.2], ImageType=DERIVED)
    dual.SequenceOfUltrasoundRegions.reverse()
    result = analyse(dual)
    assert [each.box for each in result.regions] == [SCREEN, (320, 0, 639, 239)]
    assert [lesion.region for lesion in lesions(result)] == [0, 1]
    assert axes(result) == pytest.approx([20, 8, 50, 20], abs=0.3)


def test_a_region_round_both_panes_is_not_a_third(analyse):
    dual = dual_screen(FRAME, 0.2, FRAME, 0.5)
    dual.SequenceOfUltrasoundRegions.insert(0, region(0.2, (0, 0, 639, 239)))
    assert axes(analyse(dual)) == pytest.approx([20, 8, 50, 20], abs=0.3)


def test_one_panes_bad_scale_neither_spoils_nor_borrows_the_others(analyse):
    assert axes(analyse(dual_screen(FRAME, 0, FRAME, 0.5)))[::2] == [None, pytest.approx(50, abs=0.3)]


def test_no_caliper_leaves_its_pane(analyse):
    result = analyse(image(region(box=(0, 0, 159, 239)), region(box=(160, 0, 319, 239))))
    left, right = (np.array([caliper.points for caliper in lesion.calipers])[..., 0] for lesion in lesions(result))
    assert left.max() <= 160 <= right.min()


def test_an_inset_is_measured_once_at_its_own_scale(analyse):
    pixels = spot_frame((100, 160, 100, 40), (270, 50, 40, 20))
    result = analyse(image(region(0.1), region(0.8, (220, 0, 319, 99)), pixels=pixels))
    assert axes(result)[::2] == pytest.approx([10, 32], abs=0.3)


@pytest.mark.parametrize("tissue", [ABOVE, SCREEN])
def test_nothing_is_measured_on_a_trace(analyse, tissue):
    pixels = spot_frame((160, 100, 100, 40), (160, 200, 200, 30))
    result = analyse(image(region(box=tissue), trace_region(BELOW), pixels=pixels, PixelSpacing=[0.3, 0.3]))
    assert axes(result) == pytest.approx([30, 12], abs=0.2)


@given(
    corner=st.tuples(st.integers(0, 100), st.integers(0, 60)),
    end=st.tuples(st.integers(220, 321), st.integers(180, 241)),
    across=st.floats(0.1, 0.8),
    aspect=st.floats(0.5, 2),
    signs=st.tuples(*[st.sampled_from([-1, 1])] * 2),
    size=st.tuples(st.integers(20, 50), st.integers(20, 50)),
    spacing=st.none() | st.floats(0.05, 2),
)
def test_millimetres_are_true_under_any_region(analyse, corner, end, across, aspect, signs, size, spacing):
    scale, size = np.array([across, across * aspect]), 2 * np.array(size)
    stated = region(tuple(scale * signs), (*corner, *end))
    attributes = {"PixelSpacing": [round(spacing, 3)] * 2} if spacing else {}
    (lesion,) = lesions(analyse(image(stated, pixels=spot_frame((160, 120, *size)), **attributes)))
    long, short = (np.subtract(*caliper.points) * scale for caliper in lesion.calipers)
    assert [caliper.mm for caliper in lesion.calipers] == pytest.approx(np.linalg.norm([long, short], axis=1))
    assert long @ short == pytest.approx(0, abs=1e-6)
    assert lesion.calipers[0].mm == pytest.approx(max(size * scale), abs=np.hypot(*scale))
    assert np.mean([np.min(lesion.outlines[0], 0), np.max(lesion.outlines[0], 0)], 0) == pytest.approx([160, 120])


_ANY_REGION = st.builds(
    tissue_region,
    st.tuples(st.integers(0, 200), st.integers(0, 150), st.integers(100, 324), st.integers(80, 244)),
    st.sampled_from([0.2, 0.5, -0.2, (0.3, 0.4)]) | st.floats(),
    RegionSpatialFormat=st.sampled_from([1, 1, 1, 1, 0, 2, 3, 4]),
    PhysicalUnitsXDirection=st.sampled_from([3, 3, 3, 0, 4]),
)


@given(st.lists(_ANY_REGION, min_size=1, max_size=4))
def test_whatever_the_regions_a_scale_is_that_of_a_2d_region_in_centimetres_over_the_same_pixels(regions):
    stated = [
        (
            (
                each.RegionLocationMinX0,
                each.RegionLocationMinY0,
                min(each.RegionLocationMaxX1, 319),
                min(each.RegionLocationMaxY1, 239),
            ),
            (abs(each.PhysicalDeltaX) * 10, abs(each.PhysicalDeltaY) * 10),
        )
        for each in regions
        if (each.RegionSpatialFormat, each.PhysicalUnitsXDirection) == (1, 3)
    ]
    for window in find_windows(item(SequenceOfUltrasoundRegions=regions, PixelSpacing=[0.7, 0.7]), (320, 240)):
        box, scale = window.region.box, window.region.mm_per_pixel
        assert window.crop(FRAME).shape == (box[3] - box[1] + 1, box[2] - box[0] + 1)
        assert scale is None or ((box, scale) in stated and 5 <= (box[3] - box[1] + 1) * scale[1] <= 400)
