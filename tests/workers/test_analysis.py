"""From a file to its outcome: clips, limits, damage and sides."""

import tracemalloc

import numpy as np
import pytest
from pydicom import uid

from models.findings import KIDNEY, LIVER, LIVER_MASS, RENAL_CYST, Algorithm
from node.images import calibration
from node.images.frames import ImageFile
from node.images.limits import Limits
from node.images.wrap import wrap_frames
from tests.support.dicom import (
    ScriptedAnalyser,
    as_jpeg,
    as_palette,
    dual_screen,
    item,
    jpeg_stream,
    lesions,
    save,
    spot_frame,
    tinted,
    with_streams,
)
from workers.analysis import analyse_file

FRAME = spot_frame((80, 60, 50, 20), shape=(120, 160))
EMPTY = spot_frame(shape=(120, 160))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "image.dcm"


def analyse(path, analyser=None, **limits):
    return analyse_file(path, analyser or ScriptedAnalyser(), Limits(**limits))


def test_a_still(path):
    analyser = ScriptedAnalyser()
    result = analyse(save(wrap_frames(FRAME, 0.4, SOPInstanceUID="1.2.3"), path), analyser)
    assert (result.sop_instance_uid, result.status, result.reason) == ("1.2.3", "analysed", None)
    assert [(finding.kind, finding.frame) for finding in result.findings] == [(LIVER, 1), (LIVER_MASS, 1)]
    assert result.algorithms == analyser.algorithms


@pytest.mark.parametrize(
    ("kinds", "seen"), [((LIVER, KIDNEY), "neither liver nor kidney"), ((KIDNEY, RENAL_CYST), "no kidney")]
)
def test_an_image_with_no_organ_is_skipped_and_says_which_were_sought(path, kinds, seen):
    analyser = ScriptedAnalyser()
    analyser.algorithms = (Algorithm("scripted", "1.0", "0" * 64, kinds),)
    result = analyse(save(wrap_frames(FRAME * 0, 0.4), path), analyser)
    assert (result.status, result.reason) == ("skipped", f"The models saw {seen}.")


def test_a_fault_that_is_not_the_images_is_raised_so_that_it_can_be_retried(path):
    class Exhausted(ScriptedAnalyser):
        def analyse(self, panes):
            raise RuntimeError("CUDA out of memory")

    with pytest.raises(FileNotFoundError):
        analyse(path)
    with pytest.raises(RuntimeError, match="CUDA"):
        analyse(save(wrap_frames(FRAME, 0.4), path), Exhausted())


def test_a_clip_gives_one_lesion_from_its_widest_frame_and_forgets_a_flicker(path):
    frames = [EMPTY] * 12
    frames[1] = spot_frame((30, 30, 20, 20), shape=EMPTY.shape)
    for index, width in enumerate((30, 44, 50, 46, 34), 5):
        frames[index] = spot_frame((70 + 2 * index, 70, width, 20), shape=EMPTY.shape)
    result = analyse(save(wrap_frames(np.stack(frames), 0.4), path))
    assert [(finding.kind, finding.frame) for finding in result.findings] == [(LIVER, 8), (LIVER_MASS, 8)]
    assert lesions(result)[0].calipers[0].mm == pytest.approx(20, abs=0.2)


def test_a_clip_of_300_frames_is_less_work_than_40_stills(path, monkeypatch):
    decoded, frame, analyser = [], ImageFile.frame, ScriptedAnalyser()
    monkeypatch.setattr(ImageFile, "frame", lambda image, number: decoded.append(number) or frame(image, number))
    assert len(lesions(analyse(save(wrap_frames(np.stack([FRAME] * 300), 0.4), path), analyser))) == 1
    assert analyser.panes == len(decoded) == 32


@pytest.mark.parametrize("encoding", ["plain", "jpeg", "jpeg with no offset table"])
def test_memory_does_not_grow_with_a_clips_length(path, encoding):
    class Blind(ScriptedAnalyser):
        def analyse(self, panes):
            return [[] for _ in panes]

    frame = spot_frame(shape=(480, 640))

    def peak(frames):
        clip = wrap_frames(np.stack([frame] * 2), 0.3, NumberOfFrames=frames)
        if encoding == "plain":
            # A sparse file: its pixel data's length is set to that of all the frames, which read as black.
            start = save(clip, path).stat().st_size - 2 * frame.size
            with path.open("r+b") as file:
                file.seek(start - 4)
                file.write((frames * frame.size).to_bytes(4, "little"))
                file.truncate(start + frames * frame.size)
        else:
            save(with_streams(clip, [jpeg_stream(frame, quality=50)] * frames, has_bot=encoding == "jpeg"), path)
        tracemalloc.start()
        try:
            assert analyse(path, Blind()).status == "skipped"
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(2000 if encoding == "plain" else 500) < 1.1 * peak(150)


@pytest.mark.parametrize(
    ("limit", "amount", "words"),
    [("pixels_per_frame", 19_200, "19,200 pixels per frame"), ("frames_per_object", 3, "3 frames per object")],
)
def test_a_limit_lets_its_own_value_through_and_no_more(path, limit, amount, words):
    save(wrap_frames(np.stack([FRAME] * 3), 0.4), path)
    assert analyse(path, **{limit: amount}).status == "analysed"
    result = analyse(path, **{limit: amount - 1})
    assert (result.status, result.reason) == (
        "failed",
        f"{words} is over the limit of {amount - 1:,} (limits.{limit}).",
    )


@pytest.mark.parametrize(
    ("attributes", "limit"),
    [({"Rows": 65535, "Columns": 65535}, "pixels_per_frame"), ({"NumberOfFrames": 2**31 - 1}, "frames_per_object")],
)
def test_the_default_limits_refuse_by_the_header_alone(path, attributes, limit):
    assert f"limits.{limit}" in analyse(save(wrap_frames(FRAME, 0.4, **attributes), path)).reason


def test_a_file_over_the_limit_is_refused_unread(path):
    with path.open("wb") as file:
        file.truncate(Limits().bytes_per_object + 1)
    assert "limits.bytes_per_object" in analyse(path).reason


def damaged(path, old, new, **attributes):
    content = save(wrap_frames(FRAME, 0.4, **attributes), path).read_bytes()
    assert content.count(old) == 1
    path.write_bytes(content.replace(old, new))
    return path


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param(b"\x10\x00\x30\x10DS", b"\x10\x00\x30\x10FD", id="a length that doesn't suit the VR"),
        pytest.param(b"\x10\x00\x30\x10DS", b"\x10\x00\x30\x10ZZ", id="an unknown VR"),
        pytest.param(b"DS\x04\x0071.5", b"DS\x04\x00n/a ", id="words for a number"),
        pytest.param(b"ISO_IR 192", b"ISO IR-999", id="an unknown character set"),
        pytest.param(b"Doe^Jo", b"\xff\xfe\x1b$Jo", id="a name that isn't text"),
        pytest.param(b"DS\x08\x000.4\\0.4 ", b"DS\x08\x000,4\\0,4 ", id="decimal commas"),
    ],
)
def test_one_damaged_element_costs_nothing_else(path, old, new):
    result = analyse(damaged(path, old, new, PatientWeight="71.5", PatientName="Doe^Jo", PixelSpacing=[0.4, 0.4]))
    assert [lesion.calipers[0].mm for lesion in lesions(result)] == [pytest.approx(20, abs=0.2)]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        (b"\x18\x00\x2c\x60FD", b"\x18\x00\x2c\x60ZZ", calibration.NOT_A_LENGTH),
        (b"\x18\x00\x2c\x60FD", b"\x18\x00\x2c\x60UL", calibration.NOT_A_LENGTH),
        (b"\x18\x00\x18\x60UL", b"\x18\x00\x18\x60FD", calibration.DAMAGED_REGIONS),
        (b"\x18\x00\x11\x60SQ", b"\x18\x00\x11\x60OB", calibration.NOT_IN_CENTIMETRES),
    ],
)
def test_a_damaged_region_costs_the_millimetres_and_pixel_spacing_does_not_stand_in(path, old, new, note):
    result = analyse(damaged(path, old, new, PixelSpacing=[0.7, 0.7]))
    assert [lesion.calipers[0].mm for lesion in lesions(result)] == [None]
    assert result.regions[0].scale_note == note


@pytest.mark.parametrize(
    ("keep", "reason"),
    [(0, "isn't DICOM"), (100, "isn't DICOM"), (140, "cut short"), (600, "cut short"), (-1000, "cut short")],
)
def test_a_file_cut_short_fails_with_a_reason(path, keep, reason):
    path.write_bytes(save(wrap_frames(FRAME, 0.4), path).read_bytes()[:keep])
    result = analyse(path)
    assert result.status == "failed"
    assert reason in result.reason


def test_an_image_with_no_pixels_fails(path):
    image = wrap_frames(FRAME, 0.4)
    del image.PixelData
    assert analyse(save(image, path)).reason == "The file has no pixel data."


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("encoding", ["plain", "palette", "jpeg", uid.JPEG2000Lossless, uid.JPEGLSLossless, "rle"])
def test_random_damage_ends_in_an_outcome_that_names_no_patient(path, encoding):
    make = {"palette": as_palette, "jpeg": lambda grey, mm: as_jpeg(tinted(grey), mm)}.get(encoding, wrap_frames)
    image = make(FRAME, 0.4)
    image.update({"PatientName": "Quill^Ada", "SOPInstanceUID": "1.2.3", "StudyInstanceUID": "1.2.4"})
    if encoding == "rle":
        image.compress(uid.RLELossless, encoding_plugin="pylibjpeg", generate_instance_uid=False)
    elif isinstance(encoding, uid.UID):
        image.compress(encoding, generate_instance_uid=False)
    sound = save(image, path).read_bytes()
    rng, statuses = np.random.default_rng(0), set()
    for _ in range(40):
        content = np.frombuffer(sound, np.uint8).copy()
        content[rng.integers(132, sound.index(b"\xe0\x7f\x10\x00") + 150, 3)] = rng.integers(0, 256, 3)
        path.write_bytes(content)
        result = analyse(path)
        statuses.add(result.status)
        assert (result.reason is None) == (result.status == "analysed")
        assert "Quill" not in (result.reason or "")
    assert statuses >= {"analysed", "failed"}


LEFT_KIDNEY = [item(CodeValue="64033007", AnatomicRegionModifierSequence=[item(CodeValue="7771000")])]


@pytest.mark.parametrize(
    ("attributes", "side"),
    [
        ({}, None),
        ({"ImageLaterality": "R"}, "right"),
        ({"Laterality": "L", "BodyPartExamined": "KIDNEY"}, "left"),
        ({"AnatomicRegionSequence": LEFT_KIDNEY}, "left"),
        ({"AnatomicRegionSequence": LEFT_KIDNEY, "Laterality": "R"}, None),
        ({"Laterality": "L", "ImageLaterality": "B"}, None),
        ({"SeriesDescription": "LT KIDNEY"}, None),
    ],
)
def test_a_kidneys_side_is_the_one_that_the_header_states(path, attributes, side):
    save(wrap_frames(FRAME, 0.4, **attributes), path)
    assert [finding.side for finding in analyse(path, ScriptedAnalyser(KIDNEY, RENAL_CYST)).findings] == [side, side]
    assert [finding.side for finding in analyse(path).findings] == [None, None]


def test_two_kidneys_on_one_screen_get_no_side(path):
    save(dual_screen(FRAME, 0.4, FRAME, 0.4, ImageLaterality="R"), path)
    assert [finding.side for finding in analyse(path, ScriptedAnalyser(KIDNEY, RENAL_CYST)).findings] == [None] * 4


@pytest.mark.parametrize("frames", [1, 3], ids=["still", "clip"])
def test_two_kidneys_in_one_region_are_both_kept_and_get_no_side(path, frames):
    screen = spot_frame((50, 60, 40, 20), (115, 60, 44, 20), shape=(120, 160))
    save(wrap_frames(np.stack([screen] * frames), 0.4, ImageLaterality="R"), path)
    findings = analyse(path, ScriptedAnalyser(LIVER, KIDNEY)).findings
    assert [finding.side for finding in findings if finding.kind == KIDNEY] == [None, None]
