"""The results in a real viewer: Orthanc serves them to OHIF, which runs in Chromium."""

from contextlib import contextmanager

import numpy as np
import pytest

from models.findings import HYDRONEPHROSIS, KIDNEY, LIVER_MASS, RENAL_CYST
from models.masks import fill
from tests.support.browser import chromium, open_page
from tests.support.findings import SHAPE, Study, child, children, liver, oval
from tests.support.ohif import Viewer, serve_ohif
from tests.support.servers import Orthanc

ODD_SHAPE = (241, 323)


@pytest.fixture(scope="module")
def view(tmp_path_factory):
    """Opens a study with its results, and afterwards demands that OHIF had nothing to complain of."""
    with (
        Orthanc(tmp_path_factory.mktemp("orthanc")) as orthanc,
        serve_ohif(orthanc) as address,
        chromium(webgl=True) as browser,
    ):

        @contextmanager
        def view(study, *versions):
            for file in [image.path.read_bytes() for image in study.images] + [f for v in versions for f in v.files]:
                orthanc.request("/instances", file)
            with open_page(browser, 1200, 800) as (page, errors):
                viewer = Viewer(page, address, study.attributes["StudyInstanceUID"])
                yield viewer
                assert errors + viewer.complaints() == []

        yield view


@pytest.fixture
def study(tmp_path):
    study = Study(tmp_path, PatientID=tmp_path.name)
    study.add(liver(), oval(LIVER_MASS, 130, 110, 70, 44), oval(LIVER_MASS, 220, 140, 30, 20))
    study.add(
        oval(KIDNEY, width=220, height=90, side="right"),
        oval(RENAL_CYST, 120, 100, 17, 15, side="right"),
        oval(HYDRONEPHROSIS, 180, 125, 50, 20, side="right"),
        scale=(0.45, 0.36),
    )
    study.add(liver(), oval(LIVER_MASS, 180, 90, 40, 30), scale=None)
    study.add(liver(frame=3), oval(LIVER_MASS, 150, 130, 50, 30, frame=3), frames=5, scale=(0.4, 0.4))
    study.add(liver(), oval(LIVER_MASS, 170, 100, 90, 50), shape=ODD_SHAPE, scale=(0.6, 0.6))
    study.add(liver(), oval(LIVER_MASS, 100, 150, 24, 20), shape=ODD_SHAPE, scale=(0.3, 0.3))
    return study


def test_calipers_become_editable_measurements_with_the_same_millimetres(view, study):
    results = study.results()
    with view(study, results) as viewer:
        viewer.load("AI measurements")
        tools = set()
        for label, group in zip(results.labels, results.groups, strict=True):
            shown = viewer.visit(label)
            located = [item for item in group.ContentSequence if item.ValueType == "NUM" and "ContentSequence" in item]
            source = located[0].ContentSequence[0].ContentSequence[0].ReferencedSOPSequence[0]
            assert shown["image"] == source.ReferencedSOPInstanceUID
            assert shown["frame"] == source.get("ReferencedFrameNumber", 1)
            points = np.reshape([item.ContentSequence[0].GraphicData for item in located], (-1, 2))
            assert np.array(shown["pixels"][: len(points)]) == pytest.approx(points, abs=0.01)
            calipers = [item for name in ("Long Axis", "Short Axis", "Length") for item in children(group, name)]
            assert shown["mm"] == pytest.approx([item.MeasuredValueSequence[0].NumericValue for item in calipers], 0.01)
            assert not shown["locked"]
            tools.add((shown["tool"], shown["frame"]))
        assert tools == {("Bidirectional", 1), ("Bidirectional", 3), ("Length", 1), ("ArrowAnnotate", 1)}
        assert viewer.until("probe.measurements().length") == len(results.groups) == 9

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


def test_masks_match_on_stills_on_a_clip_and_on_odd_sized_images(view, study):
    results = study.results()
    expected = {}
    for image in study.images:
        for finding in image.result.findings:
            mask = fill(finding.outlines, ODD_SHAPE if image in study.images[4:] else SHAPE)
            if finding.is_lesion or finding.frame == 1:
                expected[tuple(np.flatnonzero(mask)), image.result.sop_instance_uid, finding.frame] = finding.kind

    with view(study, results) as viewer:
        painted = {}
        for seg in results.segs:
            viewer.load(seg.SeriesDescription)
            for (label, image, frame), pixels in viewer.masks(seg.SeriesDescription).items():
                painted[tuple(pixels), image, frame] = label
        assert {seg.SegmentationType for seg in results.segs} == {"BINARY", "FRACTIONAL"}
        assert painted.keys() == expected.keys()
        assert all(("AI L" in painted[key]) == (kind not in ("liver", "kidney")) for key, kind in expected.items())


def test_a_report_with_nothing_measured_is_shown_as_text_and_its_successor_comes_first(view, tmp_path):
    study = Study(tmp_path, PatientID="healthy")
    study.add(liver())
    first = study.results()
    study.add(liver())
    second = study.results(version=2, predecessor=first.predecessor)

    with view(study, first, second) as viewer:
        viewer.open("v2 AI measurements")
        viewer.page.get_by_text("No liver mass found.").wait_for()
        assert [name for name in viewer.series() if "measurements" in name] == ["v2 AI measurements", "AI measurements"]
        text = viewer.page.locator("[data-cy=viewport-pane]").inner_text()
        for sentence in child(second.sr, "Qualitative Evaluations").ContentSequence:
            assert sentence.TextValue in text
