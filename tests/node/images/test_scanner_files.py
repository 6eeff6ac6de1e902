"""Files from real scanners, against their index, their on-screen calipers and DCMTK's rendering."""

import re
import subprocess

import numpy as np
import pytest
from PIL import Image

from models.geometry import length
from node.images import calibration, scope
from node.images.frames import read_frames
from node.images.limits import Limits
from tests.support.dicom import ScriptedAnalyser, scanner_file, scanner_files
from tests.support.needs import program
from workers.analysis import analyse_file

COLOUR = ("atl_hdi5000", "ge_logiq700", "toshiba_xario_heart_spectral", "unknown_heart")
PAINTED = "philips_cx50_air_palette_rle_2frame.dcm"  # its second frame is artificial: a fan of solid blue


class Blind(ScriptedAnalyser):
    def _findings(self, pane):
        return []


@pytest.fixture(scope="module")
def results():
    return {row["path"]: analyse_file(row["path"], Blind(), Limits()) for row in scanner_files()}


def test_none_fails_and_only_colour_doppler_is_kept_from_the_models(results):
    assert len(results) == 24
    for path, result in results.items():
        assert result.status == "skipped", path.name
        expected = (scope.COLOUR, scope.FLOW) if path.name.startswith(COLOUR) else ("The models saw no liver.",)
        assert result.reason in expected or path.name == PAINTED, path.name
        assert result.sop_instance_uid, path.name


def test_the_scales_are_those_of_the_tissue_regions(results):
    for row in scanner_files():
        stated = re.findall(r"2D/tissue \S+ units=cm,cm dx=-?(\S+) dy=(\S+)", row["regions"])
        expected = [pytest.approx((float(dx) * 10, float(dy) * 10)) for dx, dy in stated]
        if not stated or row["file"].startswith("sonosite"):
            expected = [None]
        assert [region.mm_per_pixel for region in results[row["path"]].regions] == expected, row["file"]


def test_the_scanners_own_calipers_read_the_same_to_the_digit_shown(results):
    rows = scanner_files("calipers.csv")
    assert len(rows) == 5
    for row in rows:
        (region,) = results[row["path"]].regions
        ends = np.array([[row["x1"], row["y1"]], [row["x2"], row["y2"]]], float)
        digits = len(row["on_screen_mm"].partition(".")[2])
        assert f"{length(ends, region.mm_per_pixel):.{digits}f}" == row["on_screen_mm"]


def test_the_shrunk_clip_has_no_scale(results):
    (region,) = results[scanner_file("sonosite")].regions
    assert (region.box, region.mm_per_pixel, region.scale_note) == ((0, 0, 319, 239), None, calibration.OUTSIDE_IMAGE)


def test_pixels_that_are_not_square(results):
    (region,) = results[scanner_file("hp_")].regions
    assert [round(100 * mm, 1) for mm in region.mm_per_pixel] == [28.6, 22.9]


@pytest.mark.parametrize(
    "twins",
    [
        ("ge_logiq700_lymphnode_j2k", "ge_logiq700_lymphnode_rgb"),
        ("philips_cx50_air_caliper_palette.dcm", "philips_cx50_air_caliper_palette_bigendian"),
        ("philips_cx50_air_caliper_palette.dcm", "philips_cx50_air_palette_rle_2frame"),
    ],
)
def test_twin_encodings_give_the_same_pixels(twins):
    assert np.array_equal(*(next(read_frames(scanner_file(name), [1])) for name in twins))


def test_the_last_frame_is_as_dcmtk_shows_it(tmp_path):
    dcmj2pnm = program("dcmj2pnm", "dcmtk")
    # DCMTK has no JPEG 2000 or segmented palettes, and believes the label on the handheld's JPEG.
    for row in scanner_files():
        if not row["file"].startswith(("ge_logiq700_lymphnode_j2k", "aloka", "sonoque")):
            subprocess.run([dcmj2pnm, "-q", "+F", row["frames"], row["path"], tmp_path / "frame.pnm"], check=True)
            (frame,) = read_frames(row["path"], [int(row["frames"])])
            assert np.abs(frame.astype(int) - Image.open(tmp_path / "frame.pnm")).mean() < 1.5, row["file"]


@pytest.mark.parametrize("name", ["aloka", "sonoque"])
def test_the_tissue_is_grey_where_dcmtk_cannot_judge(name):
    (frame,) = read_frames(scanner_file(name), [1])
    middle = frame[len(frame) // 3 : -len(frame) // 3]
    assert np.median(np.ptp(middle, axis=2)) <= 2
    assert 20 < middle.mean() < 120
