"""Reading a site's labels, from files written by other code than the reader's."""

import json
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest
from highdicom import seg, sr
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import ExplicitVRLittleEndian, generate_uid

from models.findings import RENAL_CYST
from models.masks import fill
from node.images.wrap import wrap_frames
from node.results.build import build_objects
from node.results.objects import Verification
from node.results.report import Report
from node.results.settings import ResultSettings
from ops.site.folder import read_site
from ops.site.labelled import split_of
from tests.support.command import sononode
from tests.support.dicom import item, save
from tests.support.findings import Study, lesion, oval

SHAPE = (60, 80)
SQUARE = [10, 10, 30, 10, 30, 30, 10, 30]
PAIR = [[10, 20], [40, 20]]


def image(folder, name, patient="P1", frames=()):
    dataset = wrap_frames(np.full((*frames, *SHAPE), 90, np.uint8), 0.3, PatientID=patient)
    save(dataset, folder / name)
    return dataset


def report(path, source, *groups, name=codes.SCT.Length, **attributes):
    """Each group is a finding, a site and pairs of calipers, as TID 1500 has them."""
    made = [
        sr.MeasurementsAndQualitativeEvaluations(
            sr.TrackingIdentifier(generate_uid(), "1"),
            finding_type=finding,
            finding_sites=site and [sr.FindingSite(site)],
            measurements=[
                sr.Measurement(
                    name,
                    1.0,
                    codes.UCUM.Millimeter,
                    referenced_coordinates=[
                        sr.CoordinatesForMeasurement(
                            "POLYLINE",
                            np.array(pair, float),
                            sr.SourceImageForRegion(source.SOPClassUID, source.SOPInstanceUID),
                        )
                    ],
                )
                for pair in pairs
            ],
        )[0]
        for finding, site, *pairs in groups
    ]
    usual = {"Modality": "SR", "PatientID": source.PatientID, "SOPClassUID": "1.2.840.10008.5.1.4.1.1.88.33"}
    document = item(**usual | attributes, SOPInstanceUID=generate_uid(), ContentSequence=made)
    document.ensure_file_meta()
    document.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    document.save_as(path, enforce_file_format=True)


def coco(path, *entries, size=SHAPE):
    """Each entry is a file's name, a category and the annotation's other keys."""
    document = {
        "images": [
            {"id": n, "file_name": name, "width": size[1], "height": size[0]} for n, (name, *_) in enumerate(entries)
        ],
        "categories": [{"id": n, "name": category, "supercategory": ""} for n, (_, category, _) in enumerate(entries)],
        "annotations": [{"image_id": n, "category_id": n, **keys} for n, (*_, keys) in enumerate(entries)],
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(document))


@pytest.fixture
def read(tmp_path_factory, tmp_path):
    def run():
        site = read_site(tmp_path, tmp_path_factory.mktemp("scratch"))
        return {one.name: one for one in site.images}, site.faults

    return run


def test_cvats_polygons_masks_and_boxes(tmp_path, read):
    (tmp_path / "images/default").mkdir(parents=True)
    cv2.imwrite(str(tmp_path / "images/default/a.png"), np.zeros(SHAPE, np.uint8))
    image(tmp_path, "dicom/b.dcm"), image(tmp_path, "dicom/c.dcm")
    mask = np.zeros(SHAPE, bool)
    mask[5:25, 40:70] = True
    runs = np.diff([0, *np.flatnonzero(np.diff(mask.T.ravel())) + 1, mask.size]).tolist()
    coco(
        tmp_path / "annotations/instances_default.json",
        (
            "a.png",
            "Liver mass",
            {"segmentation": [SQUARE], "attributes": {"diagnosis": "Hemangioma", "occluded": False}},
        ),
        ("b.png", "pyramid", {"segmentation": {"counts": runs, "size": list(SHAPE)}, "iscrowd": 1}),
        ("c.png", "renal_cyst", {"segmentation": [], "bbox": [10, 20, 30, 10]}),
    )
    (tmp_path / "labels.csv").write_text("File;Patient ID\nimages\\default\\a.png;P9\n")

    images, faults = read()
    a, b, c = (images[name] for name in ("images/default/a.png", "dicom/b.dcm", "dicom/c.dcm"))
    assert faults == {}
    assert (a.patient, a.subtype, a.malignant, a.marks[0].points.ravel().tolist()) == (
        "P9",
        "haemangioma",
        False,
        SQUARE,
    )
    assert b.terms == {"pyramid"} and np.array_equal(fill([b.marks[0].points], SHAPE), mask)
    assert np.ptp(c.marks[0].points, axis=0) == pytest.approx([30, 10])


def test_a_diagnosis_on_an_organ_does_not_make_the_organ_a_lesion(tmp_path, read):
    image(tmp_path, "a"), image(tmp_path, "b")
    coco(
        tmp_path / "coco.json",
        ("a", "Kidney", {"segmentation": [SQUARE], "attributes": {"diagnosis": "hydronephrosis"}}),
        ("b", "renal cyst", {"keypoints": [10, 20, 2, 40, 20, 1], "attributes": {"diagnosis": "__undefined__"}}),
    )
    images, faults = read()
    assert (faults, images["a"].terms) == ({}, {"kidney", "hydronephrosis"})
    assert [mark.term for mark in images["a"].marks] == ["kidney"]
    assert [(mark.term, mark.points.tolist()) for mark in images["b"].marks] == [("renal_cyst", PAIR)]


@pytest.mark.parametrize("keypoints", [[0, 0, 0, 40, 20, 2], [10, 20, 2, 40, 20, 2, 25, 12, 2, 25, 28, 2]])
def test_keypoints_that_are_no_pair_are_a_fault(tmp_path, read, keypoints):
    image(tmp_path, "a")
    coco(tmp_path / "coco.json", ("a", "renal cyst", {"keypoints": keypoints, "bbox": [10, 12, 30, 16]}))
    assert "one pair" in read()[1]["a"][0]


def test_a_measurement_of_something_else_is_not_the_lesion(tmp_path, read):
    source = image(tmp_path, "a")
    report(tmp_path / "sr1", source, (None, None, PAIR), name=Code("1", "99X", "Distance 1"))
    report(tmp_path / "sr2", source, (None, None, [[5, 50], [70, 50]]), name=Code("2", "99X", "Cortical thickness"))
    (tmp_path / "labels.csv").write_text("file,diagnosis\na,renal cyst\n")
    assert [mark.points.tolist() for mark in read()[0]["a"].marks] == [PAIR]


def test_a_pacss_calipers_and_masks(tmp_path, read):
    measured, bare, outlined = (image(tmp_path, name) for name in ("measured", "bare", "outlined"))
    kidney, across, length = codes.SCT.Kidney, [[25, 12], [25, 28]], [[2, 50], [78, 50]]
    report(tmp_path / "sr1", measured, (codes.SCT.Cyst, kidney, across, PAIR), (None, kidney, length))
    report(tmp_path / "sr2", bare, (None, None, PAIR))
    (tmp_path / "labels.csv").write_text("file,diagnosis\nbare,Renal cyst\n")
    mask = np.zeros((1, *SHAPE), bool)
    mask[0, 5:25, 40:70] = True
    described = seg.SegmentDescription(1, "Hydronephrosis", codes.SCT.Tissue, codes.SCT.Tissue, "MANUAL")
    made = seg.Segmentation([outlined], mask, "BINARY", [described], generate_uid(), 2, generate_uid(), 1, *"abcd")
    made.save_as(tmp_path / "seg")

    images, faults = read()
    assert faults == {}
    for name in ("measured", "bare"):
        assert [(mark.term, mark.points.tolist()) for mark in images[name].marks] == [("renal_cyst", PAIR)]
    (mark,) = images["outlined"].marks
    assert mark.term == "hydronephrosis" and np.array_equal(fill([mark.points], SHAPE), mask[0])


def test_the_nodes_own_unverified_results_are_no_labels(tmp_path, read):
    source = Study(tmp_path / "study").add(lesion())
    for number, made in enumerate(build_objects(Report.of([source]), ResultSettings())):
        made.dataset.save_as(tmp_path / f"{number}.dcm", enforce_file_format=True)
    image(tmp_path, "other")
    (tmp_path / "labels.csv").write_text("file,diagnosis\nother,normal\n")
    images, faults = read()
    assert (list(images), faults) == (["other"], {})


def test_a_verified_report_of_the_nodes_own_gives_its_calipers(tmp_path, read):
    cyst = oval(RENAL_CYST)
    sources = [Study(tmp_path / "study").add(cyst)]
    review = Verification("Rae", datetime.now(UTC), frozenset(entry.key for entry in Report.of(sources).entries))
    for number, made in enumerate(build_objects(Report.of(sources, review), ResultSettings())):
        made.dataset.save_as(tmp_path / f"{number}.dcm", enforce_file_format=True)
    images, faults = read()
    ((mark,),) = (one.marks for one in images.values())
    assert (faults, mark.term) == ({}, RENAL_CYST)
    assert mark.points == pytest.approx(np.array(cyst.calipers[0].points), abs=0.01)


def test_faulty_labels_are_listed_by_file_before_any_training(tmp_path, read):
    names = ("sound", "negated", "both", "two", "outside", "resized", "unnamed", "stranger", "half-read")
    made = {name: image(tmp_path, name) for name in names}
    image(tmp_path, "early", "P2"), image(tmp_path, "late", "P2"), image(tmp_path, "nobody", "")
    made["clip"] = image(tmp_path, "clip", frames=[2])
    lines = ["sound,hcc", "negated,no hydronephrosis", "both,healthy+fnh", "two,hcc+benign", "early,hcc,train"]
    lines += ["late,hcc,test", "nobody,hcc", "absent,hcc", "half-read,hcc,,benign,"]
    (tmp_path / "labels.csv").write_text("\n".join(["file,diagnosis,split,junior 1,senior 1", *lines]))
    coco(tmp_path / "a.json", ("outside", "hcc", {"segmentation": [[10, 10, 300, 10, 30, 30]]}))
    coco(tmp_path / "b.json", ("resized", "hcc", {"segmentation": [SQUARE]}), size=(120, 160))
    (tmp_path / "c.json").write_text("[]")
    report(tmp_path / "sr1", made["unnamed"], (codes.SCT.Cyst, None, PAIR))
    report(tmp_path / "sr2", made["stranger"], (codes.SCT.Cyst, codes.SCT.Kidney, PAIR), PatientID="P7")
    report(tmp_path / "sr3", made["clip"], (codes.SCT.Cyst, codes.SCT.Kidney, PAIR))

    causes = {
        "negated": "no known label",
        "both": "both healthy and fnh",
        "two": "one liver diagnosis",
        "early": "splits test and train",
        "late": "splits test and train",
        "nobody": "no patient ID",
        "labels.csv": "Line 9: 'absent' names no image",
        "half-read": "junior_1 and senior_1",
        "outside": "outside the image",
        "resized": "160 x 120",
        "c.json": "isn't COCO",
        "unnamed": "which organ",
        "stranger": "another patient",
        "clip": "no frame",
    }
    images, faults = read()
    assert (list(images), set(faults)) == (["sound"], set(causes))
    printed = sononode("train", "liver_subtype", "--site", tmp_path, "--out", tmp_path / "out", fails=True).splitlines()
    for name, cause in causes.items():
        assert any(line.startswith(f"{name}: ") and cause in line for line in printed), name
    assert "--skip-faulty" in printed[-1] and not (tmp_path / "out").exists()


def test_a_patients_images_share_a_split(tmp_path, read):
    for name in "abc":
        image(tmp_path, name, "P1" if name < "c" else "P2")
    stated = "val" if split_of("P1") != "val" else "test"
    (tmp_path / "labels.csv").write_text(f"file,diagnosis,split\na,hcc\nb,hcc,{stated}\nc,hcc\n")
    assert [one.split for one in read()[0].values()] == [stated, stated, split_of("P2")]
    splits = [split_of(f"P{number}") for number in range(3000)]
    assert [splits.count(name) / 3000 for name in ("train", "val", "test")] == pytest.approx([0.7, 0.1, 0.2], abs=0.025)
