"""The shipped kidney models, through the whole cascade."""

from itertools import cycle

import cv2
import numpy as np
import pytest

from models.analyser import Analyser
from models.data.crops import read_crops, set_into
from models.data.sets import KIDNEY_NORMAL, read_set
from models.findings import HYDRONEPHROSIS, KIDNEY, RENAL_CYST
from models.geometry import area
from models.masks import fill
from models.pane import Pane
from models.phantom import kidney_phantom
from tests.support.needs import real_data


@pytest.fixture(scope="module")
def analyser():
    return Analyser.load().only([KIDNEY, RENAL_CYST, HYDRONEPHROSIS])


@pytest.mark.parametrize("across", [1, 0.75], ids=["square pixels", "wide pixels"])
def test_a_phantom_gives_its_length_both_cysts_and_no_hydronephrosis(analyser, across):
    phantom = kidney_phantom(2, 108, (22, 14))
    pixels = cv2.resize(phantom.pixels, None, fx=across, fy=1, interpolation=cv2.INTER_AREA)
    [[kidney, *cysts]] = analyser.analyse([Pane(pixels, (phantom.mm_per_pixel / across, phantom.mm_per_pixel))])
    assert [one.kind for one in (kidney, *cysts)] == [KIDNEY, RENAL_CYST, RENAL_CYST]
    assert kidney.calipers[0].mm == pytest.approx(108, rel=0.05)
    assert sorted(cyst.calipers[0].mm for cyst in cysts) == pytest.approx([14, 22], rel=0.08)
    assert set(kidney.scores) == {"detection", HYDRONEPHROSIS}


def test_a_healthy_phantom_has_no_lesion(analyser):
    found = analyser.analyse([Pane(kidney_phantom(seed).pixels) for seed in range(3)])
    assert [[one.kind for one in findings] for findings in found] == [[KIDNEY]] * 3


def test_plain_hydronephrosis_in_a_whole_frame_is_outlined_and_normal_crops_are_not(analyser):
    crops = sorted(read_crops(real_data(), "val"), key=lambda crop: sum(map(area, crop.fluid())))
    hosts = [one for one in read_set(real_data(), KIDNEY_NORMAL, "val") if one.grade == "good"]
    insets = [set_into(host, crop) for host, crop in zip(cycle(hosts), crops[:4] + crops[-24:])]
    found = analyser.analyse([Pane(inset.read()) for inset in insets])
    fluids = [[ring for one in findings if one.kind == HYDRONEPHROSIS for ring in one.outlines] for findings in found]
    assert not any(fluids[:4])
    shares = [
        fill(fluid, inset.read().shape)[fill(inset.diagnoses[HYDRONEPHROSIS], inset.read().shape)].mean()
        for fluid, inset in zip(fluids[4:], insets[4:], strict=True)
    ]
    assert np.median(shares) > 0.6
