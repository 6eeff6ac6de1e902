"""The shipped models on phantoms of known size, on probes in air and on other anatomy."""

import numpy as np
import pytest

from models.analyser import Analyser
from models.bundle import read_bundles
from models.data.sets import OTHER_ANATOMY, read_set
from models.findings import KIDNEY, LIVER, LIVER_MASS
from models.pane import Pane
from models.phantom import kidney_phantom, liver_phantom
from models.runtime.eager import in_torch
from models.simulation.air import probe_in_air
from tests.support.needs import real_data


@pytest.fixture(scope="module")
def analyser():
    return Analyser.load()


def pane(phantom, **more):
    return Pane(phantom.pixels, (phantom.mm_per_pixel,) * 2, **more)


def millimetres(findings, kind):
    return [caliper.mm for finding in findings if finding.kind == kind for caliper in finding.calipers]


def assert_measures(findings, size, count=1):
    """A phantom's short axis reads long, as the card says."""
    measured = millimetres(findings, LIVER_MASS)
    assert measured[::2] == pytest.approx([size[0]] * count, rel=0.1)
    assert measured[1::2] == pytest.approx([size[1]] * count, abs=4)


@pytest.mark.parametrize("size", [(20, 15), (45, 30)])
def test_a_phantoms_mass_is_measured(analyser, size):
    [findings] = analyser.analyse([pane(liver_phantom(3, size))])
    assert [finding.kind for finding in findings] == [LIVER, LIVER_MASS]
    assert_measures(findings, size)
    assert findings[1].assessment in ("suspicious", "indeterminate")


def test_a_split_screen_with_no_regions_gives_each_fans_mass(analyser):
    phantom = liver_phantom(3, (20, 15))
    [findings] = analyser.analyse([Pane(np.hstack([phantom.pixels] * 2), (phantom.mm_per_pixel,) * 2)])
    assert_measures(findings, (20, 15), count=2)


def test_findings_are_in_the_sources_coordinates_and_have_no_millimetres_without_a_scale(analyser):
    phantom = liver_phantom(3, (30, 22))
    plain, placed = analyser.analyse([Pane(phantom.pixels), Pane(phantom.pixels, origin=(40, 7), frame=5, region=1)])
    assert millimetres(placed, LIVER_MASS) == [None, None]
    assert (placed[1].frame, placed[1].region) == (5, 1)
    assert np.subtract(placed[1].outlines[0], plain[1].outlines[0]) == pytest.approx(
        np.tile([40, 7], (len(plain[1].outlines[0]), 1))
    )


def test_only_what_is_asked_for_is_sought(analyser):
    panes = [pane(liver_phantom(3, (30, 22))), pane(kidney_phantom(3))]
    kidneys = analyser.only([KIDNEY])
    assert [[finding.kind for finding in findings] for findings in kidneys.analyse(panes)] == [[], [KIDNEY]]
    assert {kind for one in analyser.only([LIVER_MASS]).algorithms for kind in one.kinds} == {LIVER, LIVER_MASS}


def test_the_served_runtime_agrees_with_float32_torch(analyser):
    panes = [pane(liver_phantom(4, (30, 22)))]
    [served], [reference] = analyser.analyse(panes), Analyser.of(read_bundles(), in_torch).analyse(panes)
    assert millimetres(served, LIVER_MASS) == pytest.approx(millimetres(reference, LIVER_MASS), rel=0.01)
    assert len(served) == len(reference) == 2


def test_nothing_is_found_in_air_noise_or_a_blank_screen(analyser):
    rng = np.random.default_rng(1)
    pictures = [probe_in_air(rng)[0] for _ in range(5)] + [rng.integers(256, size=(480, 640), dtype=np.uint8)]
    pictures += [np.full(shape, level, np.uint8) for shape in [(480, 640), (1, 1), (3, 900)] for level in (0, 255)]
    assert analyser.analyse([Pane(pixels) for pixels in pictures]) == [[]] * len(pictures)


def test_nothing_is_found_on_other_anatomy(analyser):
    examples = read_set(real_data(), OTHER_ANATOMY, "test")
    found = analyser.analyse([Pane(example.read()) for example in examples])
    assert len(found) > 40
    assert [example.name for example, findings in zip(examples, found, strict=True) if findings] == []
