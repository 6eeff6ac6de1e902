"""What is kept from the models, by its header or by its colours, and what only looks as if it should be."""

import cv2
import numpy as np
import pytest

from node.images import scope
from node.images.colour import separate_colour
from node.images.limits import Limits
from node.images.wrap import tissue_region, wrap_frames
from tests.support.dicom import (
    SEPIA,
    ScriptedAnalyser,
    as_jpeg,
    as_palette,
    dual_screen,
    item,
    lesions,
    save,
    spot_frame,
    tinted,
    trace_region,
)
from workers.analysis import analyse_file

GREY = spot_frame((200, 150, 100, 40), shape=(480, 640))
SCREEN = (0, 0, 639, 479)
TINTS = {"grey": (1, 1, 1), "sepia": SEPIA, "blue": (0.7, 0.85, 1), "gold": (1, 0.85, 0.3), "rose": (1, 0.8, 0.85)}
ENCODINGS = {"plain": wrap_frames, "jpeg": as_jpeg}


@pytest.fixture
def analyse(tmp_path):
    def run(image, analyser=None):
        return analyse_file(save(image, tmp_path / "image.dcm"), analyser or ScriptedAnalyser(), Limits())

    return run


def with_flow(rgb, colour=(220, 30, 10)):
    return cv2.ellipse(rgb.copy(), (400, 300), (30, 9), 30, 0, 360, colour, cv2.FILLED)


def with_stiffness_map(rgb):
    stiffness = np.tile(np.linspace(0, 255, 120).astype(np.uint8), (90, 1))
    rgb = rgb.copy()
    rgb[250:340, 300:420] = rgb[250:340, 300:420] // 2 + cv2.applyColorMap(stiffness, cv2.COLORMAP_JET) // 2
    return rgb


OVERLAYS = {
    "towards": with_flow,
    "away": lambda rgb: with_flow(rgb, (10, 60, 230)),
    "power": lambda rgb: with_flow(rgb, (255, 120, 0)),
    "stiffness": with_stiffness_map,
}


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("tint", ["grey", "sepia", "blue"])
@pytest.mark.parametrize("overlay", OVERLAYS)
def test_colour_over_the_tissue_is_skipped_though_the_header_is_silent(analyse, overlay, tint, encoding):
    analyser = ScriptedAnalyser()
    result = analyse(ENCODINGS[encoding](OVERLAYS[overlay](tinted(GREY, TINTS[tint])), 0.3), analyser)
    assert (result.status, result.reason, analyser.panes) == ("skipped", scope.COLOUR, 0)
    assert [region.mm_per_pixel for region in result.regions] == [(0.3, 0.3)]


@pytest.mark.parametrize("tint", TINTS)
def test_a_tint_is_taken_off(analyse, tint):
    rgb = tinted(GREY, TINTS[tint])
    assert np.abs(separate_colour(rgb).grey.astype(int) - GREY).max() <= 2
    for image in (wrap_frames(rgb, 0.3), as_jpeg(rgb, 0.3), as_palette(GREY, 0.3, TINTS[tint])):
        assert [lesion.calipers[0].mm for lesion in lesions(analyse(image))] == [pytest.approx(30, abs=0.3)]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("ink", [(255, 255, 0), (0, 255, 0), (0, 255, 255), (255, 140, 0)])
def test_coloured_writing_calipers_and_a_banner_are_not_flow(analyse, ink, encoding):
    rgb = tinted(GREY)
    rgb[:40] = (30, 60, 140)
    cv2.putText(rgb, "RT LOBE LIVER 4.52 cm", (150, 380), cv2.FONT_HERSHEY_SIMPLEX, 0.6, ink, 1, cv2.LINE_AA)
    cv2.line(rgb, (300, 250), (420, 280), ink)
    for point in ((300, 250), (420, 280)):
        cv2.drawMarker(rgb, point, ink, cv2.MARKER_CROSS, 14, 2)
    assert analyse(ENCODINGS[encoding](rgb, 0.3)).status == "analysed"


@pytest.mark.parametrize("background", [(35, 35, 35), (20, 40, 110)])
@pytest.mark.parametrize("tint", ["grey", "sepia", "blue"])
def test_a_plain_background_is_not_tissue(analyse, tint, background):
    screen = np.full((600, 1000, 3), background, np.uint8)
    screen[60:540, 180:820] = tinted(GREY, TINTS[tint])
    assert analyse(as_jpeg(screen, 0.3)).status == "analysed"
    assert analyse(as_jpeg(with_flow(screen), 0.3)).reason == scope.COLOUR


def test_a_dark_tinted_image_with_a_bright_echo_is_not_flow(analyse):
    dark = np.where(GREY > 200, GREY, GREY // 4 + 2 * (GREY > 0)).astype(np.uint8)
    assert analyse(wrap_frames(tinted(dark, SEPIA), 0.3)).status == "analysed"


def test_flow_on_some_frames_skips_the_whole_clip(analyse):
    frames = [tinted(GREY)] * 5 + [with_flow(tinted(GREY))]
    result = analyse(wrap_frames(np.stack(frames), 0.3))
    assert (result.status, result.reason, result.findings) == ("skipped", scope.COLOUR, ())


@pytest.mark.parametrize("other", [with_flow(tinted(GREY)), tinted(GREY, (1, 0.6, 0.2))], ids=["flow", "contrast"])
def test_the_grey_pane_beside_a_coloured_one_is_analysed_alone(analyse, other):
    result = analyse(dual_screen(other, 0.2, tinted(GREY), 0.4, ImageType=["ORIGINAL", "PRIMARY", "", "0011"]))
    assert [(lesion.region, round(lesion.calipers[0].mm)) for lesion in lesions(result)] == [(1, 40)]


def test_two_panes_of_one_tint_are_both_analysed(analyse):
    assert len(lesions(analyse(dual_screen(tinted(GREY, SEPIA), 0.2, tinted(GREY, SEPIA), 0.4)))) == 2


def test_the_reason_claims_nothing_of_a_pane_that_was_left_out(analyse):
    result = analyse(dual_screen(with_flow(tinted(GREY)), 0.2, tinted(GREY * 0), 0.4))
    assert result.reason == f"The models saw no liver. Another pane was left out. {scope.COLOUR}"


def modes(bits):
    return {"ImageType": ["ORIGINAL", "PRIMARY", "ABDOMINAL", bits]}


def test_a_grey_elastogram_beside_its_b_mode_pane_is_not_measured(analyse):
    result = analyse(dual_screen(GREY, 0.3, GREY, 0.3, **modes("0201")))
    assert (result.status, result.reason) == ("skipped", scope.ELASTOGRAPHY)


def regions(*items):
    return {"SequenceOfUltrasoundRegions": list(items)}


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        (modes("0011"), scope.FLOW),
        (modes("0101"), scope.FLOW),
        (modes("0201"), scope.ELASTOGRAPHY),
        (modes("0040"), scope.RENDERING),
        (modes("0009"), scope.NO_TISSUE),
        (modes("0002") | {"PixelSpacing": [0.3, 0.3]}, scope.NO_TISSUE),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "ABDOMINAL", "0001", "ELASTOGRAPHY"]}, scope.ELASTOGRAPHY),
        ({"ContrastBolusAgent": "SonoVue"}, scope.CONTRAST),
        ({"ContrastBolusAgentSequence": [item(CodeValue="1")]}, scope.CONTRAST),
        (regions(tissue_region(SCREEN, 0.3), tissue_region((99, 99, 199, 199), 0.3, RegionDataType=2)), scope.FLOW),
        (regions(tissue_region(SCREEN, 0.3, RegionDataType=2)), scope.FLOW),
        (regions(trace_region(SCREEN)) | {"PixelSpacing": [0.3, 0.3]}, scope.NO_TISSUE),
        (regions(trace_region(SCREEN, 2)), scope.NO_TISSUE),
        (regions(tissue_region((0, 0, 99, 49), 0.3)), scope.TOO_SMALL),
    ],
)
def test_the_header_rules_out_other_modes(analyse, attributes, reason):
    result = analyse(wrap_frames(GREY, None, **attributes))
    assert (result.status, result.reason) == ("skipped", reason)


@pytest.mark.parametrize(
    "attributes",
    [
        {"ContrastBolusAgent": ""},
        {"ContrastBolusAgent": "None"},
        {"ContrastBolusAgent": "n/a"},
        {"ContrastBolusAgent": "--"},
        {"UltrasoundColorDataPresent": 1},
        {"BodyPartExamined": "HEART", "StudyDescription": "Chest wall"},
        {"SOPClassUID": "1.2.840.10008.5.1.4.1.1.6"},
        {"SOPClassUID": "1.2.840.10008.5.1.4.1.1.3"},
        {"ImageType": ["ORIGINAL", "PRIMARY", "", "VENDOR"]},
        modes("0009"),
    ],
)
def test_the_pixels_decide_where_the_header_only_hints(analyse, attributes):
    assert len(lesions(analyse(wrap_frames(GREY, 0.3, **attributes)))) == 1


@pytest.mark.parametrize(
    ("sop_class", "name"),
    [
        ("1.2.840.10008.5.1.4.1.1.2", "CT Image Storage"),
        ("1.2.840.10008.5.1.4.1.1.7", "Secondary Capture Image Storage"),
        ("1.2.840.10008.5.1.4.1.1.88.33", "Comprehensive SR Storage"),
        ("1.2.840.10008.5.1.4.1.1.104.1", "Encapsulated PDF Storage"),
        ("1.2.392.200036.9116.7.8.1.1.1", "of a private or unknown class"),
    ],
)
def test_other_classes_are_never_analysed(analyse, sop_class, name):
    result = analyse(wrap_frames(GREY, 0.3, SOPClassUID=sop_class, SOPInstanceUID="1.2.3"))
    assert (result.status, result.sop_instance_uid) == ("skipped", "1.2.3")
    assert result.reason == f"The object isn't an ultrasound image: it is {name}."
