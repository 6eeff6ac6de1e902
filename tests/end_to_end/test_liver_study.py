"""The main job with real parts: storescu, `sononode serve` with the shipped models, and Orthanc."""

import json
import subprocess

import cv2
import numpy as np
import pytest
from pydicom.uid import generate_uid

from models.data.sets import LIVER_AUL, read_set
from node.images.wrap import wrap_frames
from ops.bench.programs import preloading
from tests.support.dicom import save
from tests.support.findings import children, seg_masks
from tests.support.needs import ROOT, program, real_data
from tests.support.node import Record, Serving, sononode, storescu, write_config
from tests.support.servers import Orthanc, wait_for
from tests.support.validators import dciodvfy

FRAMES = 8


def test_a_liver_study_goes_in_and_its_measurements_reach_the_pacs(tmp_path, backend):
    examples = [example for example in read_set(real_data(), LIVER_AUL, "test") if example.masses]
    examples = examples[:: len(examples) // FRAMES][:FRAMES]
    shared = {"StudyInstanceUID": generate_uid(), "SeriesInstanceUID": generate_uid(), "PatientID": "E2E"}
    scales = [0.2 + 0.01 * number for number in range(FRAMES)]  # the set has none, and each image has its own
    images = [
        wrap_frames(example.read(), scale, InstanceNumber=number, PatientName="Liver^Test", **shared)
        for number, (example, scale) in enumerate(zip(examples, scales, strict=True), 1)
    ]
    uids = [image.SOPInstanceUID for image in images]
    paths = [save(image, tmp_path / "in" / image.SOPInstanceUID) for image in images]
    program("cc", "gcc")
    watched = preloading(ROOT / "tests/support/contacts.c", tmp_path) | {"CONTACTS": str(tmp_path / "contacts")}

    with Orthanc(tmp_path / "orthanc") as pacs:
        settings = {"destinations": [pacs.destination()], "study": {"quiet_seconds": 3600}} | backend.settings
        node = Record(write_config(tmp_path / "node", **settings))
        with Serving(node.config, scripted=False, env=watched) as serving:
            assert storescu(node.port, *paths).returncode == 0
            node.hurry()
            wait_for(lambda: node.states() == ["delivered"], "the results")
            assert serving.stop() == 0
        results = pacs.datasets()

    for result in results:
        assert result.StudyInstanceUID == shared["StudyInstanceUID"]
        assert dciodvfy(save(result, tmp_path / "out.dcm")) == []

    (sr,) = (result for result in results if result.Modality == "SR")
    groups = [group for each in children(sr, "Imaging Measurements") for group in each.ContentSequence]
    calipers = [item for group in groups for name in ("Long Axis", "Short Axis") for item in children(group, name)]
    assert len(calipers) >= FRAMES
    for caliper in calipers:
        (line,) = caliper.ContentSequence
        scale = scales[uids.index(line.ContentSequence[0].ReferencedSOPSequence[0].ReferencedSOPInstanceUID)]
        distance = np.hypot(*np.diff(np.reshape(line.GraphicData, (2, 2)), axis=0)[0])
        assert float(caliper.MeasuredValueSequence[0].NumericValue) == pytest.approx(distance * scale, abs=0.051)

    masks = {}
    for seg in (result for result in results if "lesions" in result.SeriesDescription):
        for (_, uid, _), mask in seg_masks(seg).items():
            masks[uid] = masks.get(uid, False) | mask
    scores = []
    for uid, mask in masks.items():
        truth = (
            cv2.fillPoly(np.zeros(mask.shape, np.uint8), [examples[uids.index(uid)].masses[0].astype(np.int32)], 1) > 0
        )
        scores.append(2 * (truth & mask).sum() / (truth.sum() + mask.sum()))
    assert sum(score > 0.5 for score in scores) >= FRAMES / 2, scores

    def audit(*words):
        command = sononode("audit", *words, "--config", node.config, scripted=False)
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout

    events = [json.loads(line) for line in audit("query", "--patient", "E2E", "--json").splitlines()]
    made = {result.SOPInstanceUID for result in results}
    steps = {"object.receive": set(uids), "image.analyse": set(uids), "result.create": made, "delivery.send": made}
    assert {step: {e["instance_uid"] for e in events if e["action"] == step} for step in steps} == steps
    assert any("liver_mass@" in (event.models or "") for event in node.events("image.analyse"))
    assert "intact" in audit("verify")

    peers = {f"127.0.0.1 {server.port}" for server in (pacs, *backend.servers.values())}
    assert set((tmp_path / "contacts").read_text().splitlines()) - {"127.0.0.1 lookup"} == peers
    assert [entry for entry in serving.entries() if entry["level"] != "info"] == []
