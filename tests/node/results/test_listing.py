import cv2
import numpy as np
import pytest

from models.data.sets import KIDNEY_NORMAL, LIVER_AUL, read_set
from models.findings import HYDRONEPHROSIS, RENAL_CYST
from node.results.report import Report
from tests.support.findings import kidney, lesion, liver, oval, speckle
from tests.support.needs import real_data


def listed(study):
    return [(entry.label, entry.size, entry.view.source.number) for entry in Report.of(study.images).entries]


def with_calipers(pixels, x=160, y=120, reach=30):
    """As a sonographer saves the frozen frame again, through a lossy codec."""
    marked = pixels.copy()
    for dx, dy in ((reach, 0), (0, reach)):
        for end in ((x - dx, y - dy), (x + dx, y + dy)):
            cv2.drawMarker(marked, end, 255, cv2.MARKER_CROSS, 12, 2)
        for step in np.linspace(-1, 1, reach // 3):
            cv2.circle(marked, (round(x + dx * step), round(y + dy * step)), 1, 255, -1)
    return cv2.imdecode(cv2.imencode(".jpg", marked, [cv2.IMWRITE_JPEG_QUALITY, 90])[1], cv2.IMREAD_GRAYSCALE)


def test_lesions_come_first_and_the_largest_in_millimetres_leads(study):
    study.add(kidney(side="left"), oval(RENAL_CYST, width=20, height=18, side="left"))
    study.add(liver(), lesion(width=100), scale=(0.2, 0.2))
    study.add(liver(), lesion(width=150), scale=None)
    study.add(liver(), lesion(width=60, assessment="indeterminate", scores={"detection": 0.7, "malignancy": 0.314}))
    study.add(kidney(210, side="right"))

    assert listed(study) == [
        ("AI L1 indeterminate 0.31", "30.0 x 20.0 mm", 4),
        ("AI L2 suspicious 0.87", "20.0 x 8.0 mm", 2),
        ("AI L3 Lt possible cyst", "10.0 mm", 1),
        ("AI L4 suspicious 0.87", "no scale", 3),
        ("AI right kidney", "105.0 mm", 5),
        ("AI left kidney", "100.0 mm", 1),
    ]
    assert max(len(label) for label, _, _ in listed(study)) <= 25


def test_the_order_of_arrival_changes_nothing(study):
    for _ in range(3):
        study.add(liver(), lesion(), kidney())
    assert Report.of(study.images).digest == Report.of(study.images[::-1]).digest


def test_a_kidney_of_known_side_has_one_length_from_its_best_view(study):
    study.add(kidney(190, side="right"))
    study.add(kidney(206, side="right", scores={"detection": 0.85}))
    study.add(kidney(240, side="right", scores={"detection": 0.6}))
    study.add(kidney(280, side="right"), scale=None)
    study.add(kidney(300, side="right", measured=False))
    assert listed(study) == [("AI right kidney", "103.0 mm", 2)]


def test_without_a_side_each_long_axis_view_is_listed(study):
    study.add(kidney(200))
    study.add(kidney(202))
    study.add(kidney(200, side="left"))
    assert listed(study) == [
        ("AI left kidney", "100.0 mm", 3),
        ("AI K2 kidney", "100.0 mm", 1),
        ("AI K3 kidney", "101.0 mm", 2),
    ]
    assert "two may show one kidney" in study.results().says("Summary")[-1]


def test_hydronephrosis_is_listed_once_a_side_and_each_cyst_by_itself(study):
    for _ in range(2):
        study.add(kidney(side="left"), oval(HYDRONEPHROSIS, side="left"), oval(RENAL_CYST, 100, side="left"))
    assert [label for label, _, _ in listed(study)] == [
        "AI L1 Lt possible cyst",
        "AI L2 Lt possible cyst",
        "AI L3 Lt hydronephrosis",
        "AI left kidney",
    ]


def test_a_view_saved_with_and_without_calipers_is_one_finding(study):
    study.add(liver(), lesion(), lesion(x=80, width=30, height=20), pixels=speckle(1))
    study.add(liver(), lesion(x=161, width=62), lesion(x=80, width=28, height=20), pixels=with_calipers(speckle(1)))
    assert [size for _, size, _ in listed(study)] == ["31.0 x 20.0 mm", "15.0 x 10.0 mm"]


def test_a_still_saved_from_a_clip_is_one_finding_with_it(study):
    clip = np.stack([speckle(seed) for seed in range(4)])
    study.add(liver(frame=3), lesion(frame=3), pixels=clip)
    study.add(liver(), lesion(), pixels=clip[2])
    assert len(listed(study)) == 1


def test_a_twin_lends_its_side_but_opposite_sides_stay_apart(study):
    study.add(kidney(202), pixels=speckle(1))
    study.add(kidney(side="left"), pixels=speckle(1))
    study.add(kidney(side="right"), pixels=speckle(1))
    assert listed(study) == [("AI right kidney", "100.0 mm", 3), ("AI left kidney", "101.0 mm", 1)]


def test_findings_at_one_place_on_different_stills_stay_apart_and_are_not_counted(study):
    study.add(liver(), lesion())
    study.add(liver(), lesion())
    assert len(listed(study)) == 2
    assert "this is not a count of lesions" in study.results().says("Summary")[-1]


def test_views_with_no_speckle_to_compare_stay_apart(study):
    for grey in (0, 40):
        study.add(liver(), lesion(), pixels=np.full_like(speckle(0), grey))
    assert len(listed(study)) == 2


@pytest.mark.parametrize("source", [LIVER_AUL, KIDNEY_NORMAL])
def test_on_real_frames_twins_are_joined_and_other_frames_are_not(study, source):
    frames = [example.read()[:480, :640] for example in read_set(real_data(), source, "val")]
    frames = [frame for frame in frames if frame.shape == (480, 640)][:12]
    for frame in frames:
        study.add(liver(), lesion(x=350, y=280, width=80, height=70), pixels=frame)
        study.add(liver(), lesion(x=352, y=280, width=84, height=70), pixels=with_calipers(frame, 350, 280, 40))
    pairs = sorted(sorted(view.source.number for view in entry.views) for entry in Report.of(study.images).entries)
    assert pairs == [[2 * index + 1, 2 * index + 2] for index in range(12)]
