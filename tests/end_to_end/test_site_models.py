"""A site's own models with real parts, and their absence where a site has none."""

import json
import re
from datetime import date

import numpy as np
import pydicom
import pytest

from db.tables import Image
from models.phantom import liver_phantom
from node.images.wrap import wrap_frames
from tests.support.command import sononode
from tests.support.dicom import save
from tests.support.findings import children, number
from tests.support.labs import obx, oru, send_hl7
from tests.support.node import Record, Serving, storescu, write_config
from tests.support.servers import free_port, wait_for
from tests.support.validators import dciodvfy

TODAY = f"{date.today():%Y%m%d}"  # noqa: DTZ011
PATIENTS = {
    "train": ("hcc", "metastasis", "haemangioma"),
    "val": ("hcc", "haemangioma"),
    "test": ("hcc", "metastasis", "fnh"),
}
SITE_WORDS = r"subtype|hcc|haemangioma|clinical|factor|afp|shap\b|_clip|_still|from the clip|grad.cam"


@pytest.fixture(scope="module")
def phantom():
    return liver_phantom(1, (34, 26))


def clip(phantom, patient, path):
    frames = np.stack([np.roll(phantom.pixels, shift, axis=1) for shift in (0, 2, 4)])
    attributes = {"PatientID": patient, "PatientSex": "F", "PatientBirthDate": "19600102", "FrameTime": 200}
    return save(wrap_frames(frames, phantom.mm_per_pixel, **attributes), path)


def sentences(sr, name):
    return [item.TextValue for part in children(sr, "Qualitative Evaluations") for item in children(part, name)]


def test_a_site_trains_switches_on_and_gets_subtype_clip_score_and_labs(tmp_path, phantom, pacs):
    site, out, labs_port = tmp_path / "site", tmp_path / "bundles", free_port()
    labels, labs = ["file,diagnosis,split,junior,senior"], ["patient_id,test,value,unit,taken"]
    for split, diagnoses in PATIENTS.items():
        for diagnosis in diagnoses:
            clip(phantom, patient := f"{split}-{diagnosis}", site / f"{patient}.dcm")
            labels.append(f"{patient}.dcm,{diagnosis},{split},benign,malignant")
            labs.append(f"{patient},AFP,{900 if diagnosis == 'hcc' else 4},ng/mL,{TODAY}")
    (site / "labels.csv").write_text("\n".join(labels))
    (site / "labs.csv").write_text("\n".join(labs))
    node = Record(write_config(tmp_path / "node", destinations=[pacs.destination()], labs={"port": labs_port}))
    config, names = ("--config", node.config), ("liver_cine_clinical", "liver_subtype", "clinical")

    def add():
        return sononode("models", "add", out, *config).split("models use")[1].split()

    with Serving(node.config, scripted=False) as serving:
        small = ("--steps", 2, "--set", "side=28", "--set", "depth=2")
        assert "train: 3 images of 3 patients" in sononode(
            "train", *names, "--site", site, "--out", out, *small, *config
        )
        assert "no test figures" in sononode("models", "use", *add(), *config, fails=True)
        figures = sononode("evaluate", "--site", site, "--bundles", out, "--out", tmp_path / "report", *config)
        assert "liver_cine_clinical: AUC" in figures and "consensus rule" in figures
        sononode("models", "use", *add(), *config)

        results = oru(obx(value="100", unit="IU/mL"), obx("1751-7^Albumin^LN", "3.1", "g/dL"), taken=TODAY)
        stale = oru(obx("2039-6^CEA^LN", "77", "ug/L"), taken="20200101", order="O0")
        strangers = oru(obx("1742-6^ALT^LN", "88", "U/L"), taken=TODAY, patient="P1^^^ELSEWHERE^MR")
        assert send_hl7(labs_port, results, stale, strangers) == [["AA", "M1"]] * 3
        assert storescu(node.port, clip(phantom, "P1", tmp_path / "new.dcm")).returncode == 0
        wait_for(lambda: node.states() == ["delivered"], "the results")
        first = node.rows(Image)[0].result

        send_hl7(labs_port, oru(obx(value="10", unit="IU/mL", status="C"), taken=TODAY))
        wait_for(lambda: len(pacs.of("SR")) == 2, "the corrected report")
    assert [entry for entry in serving.entries() if entry["level"] != "info"] == []

    sr, corrected = pacs.of("SR")
    assert dciodvfy(save(sr, tmp_path / "sr.dcm")) == []
    group = children(sr, "Imaging Measurements")[0].ContentSequence[0]
    score = number(group, "Malignancy score from the clip and clinical factors")
    assert score == number(group, "Malignancy score")
    assert score in [round(one["scores"].get("malignancy_clip_clinical", -1), 2) for one in first["findings"]]
    shares = [number(group, f"Score for {name}, if malignant") for name in ("HCC", "metastasis")]
    assert sum(shares) == pytest.approx(1, abs=0.011)
    assert re.match(r"L1: if malignant, (HCC|metastasis) 0\.\d\d, ", sentences(sr, "Subtype")[0])
    (used,) = sentences(sr, "Clinical factors used")
    day = date.fromisoformat(TODAY)
    assert f"sex female; AFP 121 ng/mL ({day}); ALB 31 g/L ({day}). Missing or too old: CEA, GGT, AST, ALT," in used
    assert "AFP 12.1 ng/mL" in sentences(corrected, "Clinical factors used")[0]
    analysis = node.events("image.analyse")[0]
    assert {one["name"]: one["value"] for one in analysis.facts["factors"][2:]} == {"afp": 121, "alb": 31}
    assert all(f"{name}@site-" in analysis.models for name in names)
    assert [len(node.events(action)) for action in ("model.switch", "model.change", "lab.receive")] == [3, 2, 4]

    def analyze(folder):
        sononode("analyze", site / "test-fnh.dcm", "--labs", site / "labs.csv", "--out", folder, *config)
        written = [
            element.value
            for path in folder.rglob("*.dcm")
            for element in pydicom.dcmread(path).iterall()
            if isinstance(element.value, str)
        ]
        (image,) = json.loads((folder / "findings.json").read_text())["images"]
        assert "liver_mass" in str(image["findings"])
        return re.findall(SITE_WORDS, f"{image | {'path': ''}} {written}".replace("test-fnh", ""), re.IGNORECASE)

    assert {"hcc", "AFP", "_clip"} <= set(analyze(tmp_path / "on"))
    for name in names:
        sononode("models", "back", name, *config)
    assert analyze(tmp_path / "off") == []
