"""A kidney with two cysts of known size, through `sononode serve` with the shipped models."""

import pytest

from models.masks import fill
from models.phantom import kidney_phantom
from node.images.wrap import wrap_frames
from tests.support.dicom import save
from tests.support.findings import children, seg_masks
from tests.support.node import Record, Serving, storescu, write_config
from tests.support.servers import Orthanc, wait_for
from tests.support.validators import dciodvfy


def test_a_kidney_study_comes_back_with_its_length_cyst_calipers_and_seg(tmp_path):
    phantom = kidney_phantom(2, 108, (22, 14))
    image = wrap_frames(phantom.pixels, phantom.mm_per_pixel, PatientName="Kidney^Test", PatientID="E2E")
    with Orthanc(tmp_path / "orthanc") as pacs:
        node = Record(write_config(tmp_path / "node", destinations=[pacs.destination()]))
        with Serving(node.config, scripted=False):
            assert storescu(node.port, save(image, tmp_path / "in.dcm")).returncode == 0
            node.hurry()
            wait_for(lambda: node.states() == ["delivered"], "the results")
        results = pacs.datasets()
    assert [dciodvfy(save(result, tmp_path / "out.dcm")) for result in results] == [[]] * len(results)

    (sr,) = (result for result in results if result.Modality == "SR")
    groups = [group for each in children(sr, "Imaging Measurements") for group in each.ContentSequence]

    def millimetres(name):
        return [float(item.MeasuredValueSequence[0].NumericValue) for one in groups for item in children(one, name)]

    assert millimetres("Length") == pytest.approx([108], rel=0.05)
    assert millimetres("Long Axis") == pytest.approx([22, 14], rel=0.08)

    masks = [mask for result in results if result.Modality == "SEG" for mask in seg_masks(result).values()]
    for outline in (phantom.kidney_outline, *phantom.cyst_outlines):
        truth = fill([outline], phantom.pixels.shape)
        assert max(2 * (truth & mask).sum() / (truth.sum() + mask.sum()) for mask in masks) > 0.8
