"""The whole way to a reader: a node delivers to Orthanc, which serves OHIF, which runs in Chromium."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pydicom
import pytest

from models.findings import HYDRONEPHROSIS, KIDNEY, LIVER, LIVER_MASS, RENAL_CYST
from models.masks import fill
from node.images.wrap import tissue_region
from node.results.objects import SOP_CLASSES, ResultObject
from tests.support.browser import chromium, open_page
from tests.support.findings import MODELS, SHAPE, Results, Study, child, children, liver, oval
from tests.support.node import InlineNode
from tests.support.ohif import Viewer, serve_ohif
from tests.support.servers import Orthanc

ODD_SHAPE = (241, 323)
SPLIT = 160


class Replay:
    """An analyser that finds what the study was given. On a clip's other frames it finds the same, less surely."""

    algorithms = MODELS

    def __init__(self, study):
        self.known = {}
        for image in study.images:
            pixels = pydicom.dcmread(image.path).pixel_array
            for frame in pixels.reshape(-1, *pixels.shape[-2:]):
                for left in (0, SPLIT):
                    self.known[frame[:8, left : left + 8].tobytes()] = image.result.findings

    def analyse(self, panes):
        return [
            [
                each if each.frame == pane.frame else replace(each, frame=pane.frame, scores={"detection": 0.5})
                for each in self.known[pane.pixels[:8, :8].tobytes()]
                if each.region == pane.region
            ]
            for pane in panes
        ]


@pytest.fixture(scope="module")
def orthanc(tmp_path_factory):
    with Orthanc(tmp_path_factory.mktemp("orthanc")) as orthanc:
        yield orthanc


@pytest.fixture(scope="module")
def view(orthanc):
    """Opens a study, and afterwards demands that OHIF had nothing to complain of."""
    with serve_ohif(orthanc) as address, chromium(webgl=True) as browser:

        @contextmanager
        def view(study):
            with open_page(browser, 1200, 800) as (page, errors):
                viewer = Viewer(page, address, study.attributes["StudyInstanceUID"])
                yield viewer
                assert errors + viewer.complaints() == []

        yield view


def report(study, orthanc, *batches):
    """The latest version in the archive, once the node has had each batch of images in turn."""
    pacs = {"name": "pacs", "ae_title": orthanc.ae_title, "host": "127.0.0.1", "port": orthanc.port}
    with InlineNode(study.folder / "node", Replay(study), destinations=[pacs]) as node:
        for batch in batches:
            for image in batch:
                orthanc.upload(image.path)
            node.process(*(image.path for image in batch))
    return Results(
        [
            ResultObject(kind, dataset)
            for dataset in orthanc.datasets()
            for kind in ("sr", "seg")
            if (dataset.StudyInstanceUID, dataset.SOPClassUID, dataset.InstanceNumber)
            == (study.attributes["StudyInstanceUID"], SOP_CLASSES[kind], len(batches))
        ]
    )


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Scales from a region, from Pixel Spacing, from both and from neither; a clip, a dual screen and odd sizes."""
    study = Study(tmp_path_factory.mktemp("study"))
    study.add(liver(), oval(LIVER_MASS, 130, 110, 70, 44), oval(LIVER_MASS, 220, 140, 30, 20), PixelSpacing=[0.5, 0.5])
    study.add(
        oval(KIDNEY, width=220, height=90),
        oval(RENAL_CYST, 120, 100, 17, 15),
        oval(HYDRONEPHROSIS, 180, 125, 50, 20),
        scale=(0.45, 0.36),
        ImageLaterality="R",
    )
    study.add(liver(), oval(LIVER_MASS, 180, 90, 40, 30), scale=None)
    study.add(liver(frame=3), oval(LIVER_MASS, 150, 130, 50, 30, frame=3), frames=5, scale=(0.4, 0.4))
    study.add(liver(), oval(LIVER_MASS, 90, 120, 44, 36), SequenceOfUltrasoundRegions=[], PixelSpacing=[0.3, 0.3])
    study.add(liver(), oval(LIVER_MASS, 90, 120, 48, 24), SequenceOfUltrasoundRegions=[], PixelSpacing=[0.4, 0.3])
    panes = [tissue_region((0, 0, SPLIT - 1, 239), 0.5), tissue_region((SPLIT, 0, 319, 239), 0.25)]
    study.add(
        oval(LIVER, 240, 120, 130, 180, region=1),
        oval(LIVER_MASS, 240, 120, 52, 40, region=1),
        SequenceOfUltrasoundRegions=panes,
    )
    study.add(liver(), oval(LIVER_MASS, 170, 100, 90, 50), shape=ODD_SHAPE, scale=(0.6, 0.6))
    study.add(liver(), oval(LIVER_MASS, 100, 150, 24, 20), shape=ODD_SHAPE, scale=(0.3, 0.3))
    return study


@pytest.fixture(scope="module")
def results(study, orthanc):
    return report(study, orthanc, study.images)


def test_calipers_become_editable_measurements_with_the_same_millimetres(view, study, results):
    with view(study) as viewer:
        viewer.load("AI measurements")
        tools = set()
        for label, group in zip(results.labels, results.groups, strict=True):
            shown = viewer.visit(label)
            located = [item for item in group.ContentSequence if item.ValueType == "NUM" and "ContentSequence" in item]
            source = located[0].ContentSequence[0].ContentSequence[0].ReferencedSOPSequence[0]
            assert shown["image"] == source.ReferencedSOPInstanceUID
            assert shown["frame"] == source.get("ReferencedFrameNumber", 1)
            if label.endswith(" mm"):
                assert (shown["tool"], label[-14:]) == ("ArrowAnnotate", " 14.8 x 9.4 mm")
                continue
            points = np.reshape([item.ContentSequence[0].GraphicData for item in located], (-1, 2))
            assert np.array(shown["pixels"][: len(points)]) == pytest.approx(points, abs=0.01)
            calipers = [item for name in ("Long Axis", "Short Axis", "Length") for item in children(group, name)]
            assert shown["mm"] == pytest.approx([item.MeasuredValueSequence[0].NumericValue for item in calipers], 0.01)
            assert not shown["locked"]
            tools.add((shown["tool"], shown["frame"]))
        assert tools == {("Bidirectional", 1), ("Bidirectional", 3), ("Length", 1), ("ArrowAnnotate", 1)}
        assert viewer.until("probe.measurements().length") == len(results.groups) == 12

        before = viewer.visit("AI right kidney")
        start, end = np.array(before["screen"])
        viewer.page.mouse.move(*end)
        viewer.page.mouse.down()
        viewer.page.mouse.move(*(start + end) / 2, steps=3)
        viewer.page.mouse.up()
        half = before["mm"][0] / 2
        viewer.until(
            """half => probe.measurements().some((each, index) =>
                each.label === "AI right kidney" && Math.abs(probe.visited(index)?.mm[0] - half) < 1)""",
            half,
        )


def test_masks_match_on_stills_on_a_clip_and_on_odd_sized_images(view, study, results):
    expected = {}
    for image in study.images:
        for finding in image.result.findings:
            mask = fill(finding.outlines, ODD_SHAPE if image in study.images[-2:] else SHAPE)
            if finding.is_lesion or finding.frame == 1:
                expected[tuple(np.flatnonzero(mask)), image.result.sop_instance_uid, finding.frame] = finding.kind

    with view(study) as viewer:
        painted = {}
        for seg in results.segs:
            viewer.load(seg.SeriesDescription)
            for (label, image, frame), pixels in viewer.masks(seg.SeriesDescription).items():
                painted[tuple(pixels), image, frame] = label
        assert {seg.SegmentationType for seg in results.segs} == {"BINARY", "FRACTIONAL"}
        assert painted.keys() == expected.keys()
        assert all(("AI L" in painted[key]) == (kind not in ("liver", "kidney")) for key, kind in expected.items())


def test_a_report_with_nothing_measured_is_shown_as_text_and_its_successor_comes_first(view, orthanc, tmp_path):
    study = Study(tmp_path, PatientID="healthy")
    second = report(study, orthanc, [study.add(liver())], [study.add(liver())])

    with view(study) as viewer:
        viewer.open("v2 AI measurements")
        viewer.page.get_by_text("No liver mass found.").wait_for()
        assert [name for name in viewer.series() if "measurements" in name] == ["v2 AI measurements", "AI measurements"]
        text = viewer.page.locator("[data-cy=viewport-pane]").inner_text()
        for sentence in child(second.sr, "Qualitative Evaluations").ContentSequence:
            assert sentence.TextValue in text
