from collections import defaultdict

import cv2
import numpy as np
import pytest

from models.data.crops import SIDE, Crop, read_crops
from models.data.sets import ABDOMEN_HEALTHY, READERS, read_set
from models.findings import HYDRONEPHROSIS
from tests.support.needs import real_data


@pytest.mark.parametrize(("dilated", "fluid"), [(True, 0), (True, 255), (False, 255)])
def test_a_crop_has_its_publishers_class_whatever_its_mask(tmp_path, dilated, fluid):
    mask = np.zeros((SIDE, SIDE), np.uint8)
    mask[100:120, 100:140] = fluid
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    crop = Crop(tmp_path / "mask.png", tmp_path / "mask.png", "1", dilated)
    assert (HYDRONEPHROSIS in crop.example().diagnoses) == dilated


def test_an_organs_outline_lies_on_its_masks_edge(tmp_path):
    (folder := tmp_path / ABDOMEN_HEALTHY).mkdir()
    (folder / "index.csv").write_text("file,mask,split,group\nz.png,mask.png,test,z\n")
    mask = np.zeros((60, 80, 3), np.uint8)
    mask[10:30, 20:60] = 0, 255, 255
    cv2.imwrite(str(folder / "mask.png"), mask)
    [example] = read_set(tmp_path, ABDOMEN_HEALTHY, "test")
    assert np.ptp(example.kidney.outline, axis=0) == pytest.approx([40, 20], abs=0.3)
    assert example.liver.in_view is False


def test_no_group_of_the_public_sets_straddles_splits():
    splits = defaultdict(set)
    for split in ("train", "val", "test"):
        for source in READERS:
            for one in read_set(real_data(), source, split):
                splits[source, one.group].add(split)
        for crop in read_crops(real_data(), split):
            splits["crops", crop.group].add(split)
    assert {len(its) for its in splits.values()} == {1}
