"""From a site's folder to evaluated kidney bundles, with the shipped networks finding the scan and the kidney."""

import json

import numpy as np

from models.bundle import EVALUATION, Bundle, read_bundles
from models.findings import HYDRONEPHROSIS, RENAL_CYST
from models.phantom import kidney_phantom
from models.runtime.compiled import in_openvino
from models.runtime.eager import in_torch
from node.images.wrap import wrap_frames
from tests.support.command import sononode
from tests.support.dicom import save
from tests.support.tiny import tiny_bundle


def test_coco_outlines_train_both_kidney_models(tmp_path, monkeypatch):
    bundles = read_bundles() | {name: tiny_bundle(name) for name in (HYDRONEPHROSIS, RENAL_CYST)}
    monkeypatch.setattr("workers.bundles.read_bundles", lambda: bundles)
    monkeypatch.setattr(
        "models.runtime.devices.choose_runtime",
        lambda _: lambda bundle: (in_torch if bundle.network.width == 16 else in_openvino)(bundle),
    )
    monkeypatch.chdir(tmp_path)
    phantom = kidney_phantom(3, cysts_mm=(20,))
    files = {"a": "train", "b": "train", "c": "train", "d": "val", "e": "test", "f": "test"}
    marked = {"a": RENAL_CYST, "b": HYDRONEPHROSIS, "e": RENAL_CYST}
    for name in files:
        save(wrap_frames(phantom.pixels, (0.3, 0.31), PatientID=name), tmp_path / "site" / name)
    rows = (f"{name},{split},{marked.get(name, 'healthy')}" for name, split in files.items())
    (tmp_path / "site/labels.csv").write_text("\n".join(["file,split,diagnosis", *rows]))
    polygon = np.ravel(phantom.cyst_outlines[0]).tolist()
    coco = {
        "images": [{"id": n, "file_name": name, "width": 800, "height": 600} for n, name in enumerate(marked)],
        "categories": [{"id": n, "name": kind} for n, kind in enumerate(marked.values())],
        "annotations": [{"image_id": n, "category_id": n, "segmentation": [polygon]} for n in range(len(marked))],
    }
    (tmp_path / "site/coco.json").write_text(json.dumps(coco))

    sononode("train", HYDRONEPHROSIS, RENAL_CYST, "--site", "site", "--out", "out", "--steps", 2)
    sononode("evaluate", "--site", "site", "--bundles", "out", "--out", "report")
    assert Bundle.load(tmp_path / "out" / HYDRONEPHROSIS).inference.kinds == ("cyst", HYDRONEPHROSIS)
    for name, (figure, count) in {HYDRONEPHROSIS: ("cyst_auc", 2), RENAL_CYST: ("cyst_recall", 1)}.items():
        assert json.loads((tmp_path / "out" / name / EVALUATION).read_text())["figures"][figure]["count"] == count
