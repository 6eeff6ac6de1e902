"""The shipped models, through the served analysis, on real frames in the forms in which scanners send them."""

from itertools import islice

import cv2
import numpy as np
import pytest

from models import geometry
from models.analyser import Analyser
from models.data.sets import LIVER_AUL, read_set
from models.simulation.screen import in_screen, with_calipers
from node.images.limits import Limits
from node.images.wrap import wrap_frames
from tests.support.dicom import SEPIA, as_jpeg, as_palette, dual_screen, lesions, save, scanner_files, tinted, ybr
from tests.support.needs import real_data
from workers.analysis import analyse_file

MM = 0.25
FRAMES = 3


@pytest.fixture(scope="module")
def analyser():
    return Analyser.load("cpu")


@pytest.fixture(scope="module")
def long_axes(analyser, tmp_path_factory):
    path = tmp_path_factory.mktemp("frames") / "image.dcm"

    def measure(image, region=0):
        found = lesions(analyse_file(save(image, path), analyser, Limits()))
        return sorted(lesion.calipers[0].mm for lesion in found if lesion.region == region)

    return measure


@pytest.fixture(scope="module")
def livers(long_axes):
    """The first validation frames on which, sent plainly, one mass is found at about the size that was outlined."""

    def found():
        for example in read_set(real_data(), LIVER_AUL, "val"):
            if example.masses and example.scan is not None:
                outlined = geometry.length(geometry.long_axis(example.masses[0])) * MM
                if (plain := long_axes(wrap_frames(example.read(), MM))) == [pytest.approx(outlined, rel=0.15)]:
                    yield example, plain

    chosen = list(islice(found(), FRAMES))
    assert len(chosen) == FRAMES
    return chosen


def stretched(pixels, across, down):
    rows, columns = pixels.shape
    size = round(columns * across), round(rows * down)
    mm_per_pixel = MM * columns / size[0], MM * rows / size[1]
    return wrap_frames(cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC), mm_per_pixel)


EXACT_TWINS = {
    "MONOCHROME1": lambda pixels: wrap_frames(~pixels, MM, PhotometricInterpretation="MONOCHROME1"),
    "RGB": lambda pixels: wrap_frames(tinted(pixels), MM),
    "YBR": lambda pixels: wrap_frames(ybr(tinted(pixels)), MM, PhotometricInterpretation="YBR_FULL"),
    "palette": lambda pixels: as_palette(pixels, MM),
    "clip": lambda pixels: wrap_frames(np.stack([pixels] * 3), MM),
}
NEAR_TWINS = {
    "JPEG baseline": lambda pixels: as_jpeg(tinted(pixels), MM),
    "tinted": lambda pixels: wrap_frames(tinted(pixels, SEPIA), MM),
    "wide pixels": lambda pixels: stretched(pixels, 0.8, 1),
    "tall pixels": lambda pixels: stretched(pixels, 1, 0.8),
}


@pytest.mark.parametrize("form", EXACT_TWINS | NEAR_TWINS)
def test_the_long_axis_is_the_same_in_every_encoding(livers, long_axes, form):
    tolerance = 0.005 if form in EXACT_TWINS else 0.03
    for example, plain in livers:
        image = (EXACT_TWINS | NEAR_TWINS)[form](example.read())
        assert long_axes(image) == pytest.approx(plain, rel=tolerance), example.name


@pytest.mark.parametrize("seed", range(3))
def test_the_scanners_screen_changes_nothing(livers, long_axes, seed):
    rng = np.random.default_rng(seed)
    for example, plain in livers:
        screen, _ = in_screen(example.read(), example.scan, rng)
        assert long_axes(wrap_frames(screen, MM)) == pytest.approx(plain, rel=0.03), example.name


@pytest.mark.parametrize("on_the_mass", [True, False])
def test_calipers_already_drawn_change_nothing(livers, long_axes, on_the_mass):
    rng = np.random.default_rng(0)
    for example, plain in livers:
        ring = example.masses[0] if on_the_mass else (example.liver.outline + example.liver.outline.mean(axis=0)) / 2
        long = geometry.long_axis(ring)
        marked = with_calipers(example.read(), [long, geometry.short_axis(ring, long)], rng)
        assert long_axes(wrap_frames(marked, MM)) == pytest.approx(plain, rel=0.03), example.name


def test_one_pane_of_a_dual_screen(livers, long_axes):
    for example, plain in livers:
        left, top, width, height = cv2.boundingRect(example.scan.astype(np.float32).clip(0))
        pane = example.read()[top : top + height, left : left + width]
        dual = dual_screen(pane[:, ::-1], 0.6 * MM, pane, MM)
        assert long_axes(dual, region=1) == pytest.approx(plain, rel=0.03), example.name


def test_nothing_is_found_on_real_scanners_files_of_other_anatomy_and_of_air(analyser):
    results = {row["file"]: analyse_file(row["path"], analyser, Limits()) for row in scanner_files()}
    assert len(results) == 24
    assert {name: result.status for name, result in results.items() if result.status != "skipped"} == {}
