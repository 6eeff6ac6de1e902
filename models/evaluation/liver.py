"""The liver's outline, and its masses: finding, outlining, measuring and characterising them."""

from collections import Counter
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from models.arrays import Image
from models.data.sets import LIVER_AUL
from models.evaluation.figures import Figure, Row, Section, auc, estimate, median_size, roc, share
from models.evaluation.overlap import overlap
from models.evaluation.trial import Case, Trial
from models.findings import LIVER, LIVER_MASS
from models.geometry import area, enclosing_circle, length, long_axis

LEAST_OF_A_SIZE = 10


def liver_section(trial: Trial) -> Section:
    cases = trial.cases(LIVER_AUL)
    labelled = [(case, [case.example.liver.outline]) for case in cases if case.example.liver.outline is not None]
    figures, pictures = overlap("liver", "Liver", LIVER, labelled)
    return Section("Liver", ("frame",), figures, pictures=pictures)


def mass_section(trial: Trial) -> Section:
    cases = trial.cases(LIVER_AUL)
    diseased = [case for case in cases if case.example.masses]
    figures, pictures = overlap("mass", "Mass", LIVER_MASS, [(case, case.example.masses) for case in diseased])
    figures += _detection(diseased, trial.iou_threshold)
    figures += _ranking("mass_presence", "Mass presence", cases, _presence)
    figures += _ranking("malignancy", "Malignancy", diseased, _malignancy)
    by_area = [(case.example.group, case.example.malignant, area(case.example.masses[0])) for case in diseased]
    called = [(case.example.group, case.example.malignant) for case in diseased if case.suspicious]
    malignant = [(case.example.group, case.suspicious) for case in diseased if case.example.malignant]
    scored = [_malignancy(case) for case in diseased if case.of(LIVER_MASS)]
    figures += [
        estimate("malignancy_auc_by_area", "Malignancy: AUC of the true mass area alone, for comparison", auc, by_area),
        estimate("malignancy_brier", "Malignancy: Brier score, where a mass is reported", _brier, scored),
        share("malignant_called_suspicious", "Frames with a malignant mass that get 'suspicious'", malignant),
        share("suspicious_are_malignant", "Frames that get 'suspicious' whose mass is malignant", called),
    ]
    curves = [roc("Mass presence", [*map(_presence, cases)]), roc("Malignancy", [*map(_malignancy, diseased)])]
    return Section("Liver masses", ("liver_mass",), figures, curves, pictures)


def otsu_threshold(ious: Sequence[float]) -> float:
    """The middle of the gap at which the two classes of IoU differ most, with misses counted as 0."""
    levels = np.rint(np.multiply(ious, 255)).astype(np.uint8)
    below, _ = cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)
    return float(below + levels[levels > below].min(initial=255)) / 2 / 255


def _detection(cases: Sequence[Case], threshold: float | None) -> list[Figure]:
    ious = [
        [enclosing_circle(case.example.masses[0]).box_iou(enclosing_circle(ring)) for ring in case.rings(LIVER_MASS)]
        for case in cases
    ]
    if threshold is None:
        threshold = otsu_threshold([max(frame, default=0) for frame in ious])
    found: list[Row] = []
    extras: list[Row] = []
    judged: list[Row] = []
    errors: list[Row] = []
    for case, frame in zip(cases, ious, strict=True):
        group, hit = case.example.group, max(frame, default=0) > threshold
        found.append((group, hit))
        extras.append((group, len(frame) - hit))
        surest = next((iou for iou in frame if iou > 0), 0)  # findings come surest first
        judged.append((group, surest > threshold))
        if hit:
            measured = length(np.array(case.of(LIVER_MASS)[int(np.argmax(frame))].calipers[0].points))
            errors.append((group, measured / length(long_axis(case.example.masses[0])) - 1))
    return [
        share("mass_recall", f"Mass recall, at a box IoU over {threshold:.3f}", found),
        estimate("extra_boxes", "Other boxes a frame (only one mass a frame is labelled)", np.mean, extras),
        estimate("mass_f1", "F1 as the ROI-size paper counts it, a frame at a time", _frame_f1, judged),
        estimate("long_axis_error", "Long axis of found masses: median error", median_size, errors, percent=True),
        estimate("long_axis_bias", "Long axis of found masses: median signed error", np.median, errors, percent=True),
    ]


def _ranking(key: str, label: str, cases: Sequence[Case], row: Callable[[Case], Row]) -> list[Figure]:
    """In this set the scanner predicts the class, so the AUC is also given within each frame size that has both."""
    rows, sizes = [row(case) for case in cases], ["{1}x{0}".format(*case.example.read().shape) for case in cases]
    figures = [estimate(f"{key}_auc", f"{label}: AUC", auc, rows)]
    for size, count in Counter(sizes).most_common():
        within = [one for one, its in zip(rows, sizes, strict=True) if its == size]
        if count >= LEAST_OF_A_SIZE:
            figures.append(estimate(f"{key}_auc_{size}", f"{label}: AUC within {size} frames", auc, within))
    by_size = [(*one[:2], size == "1024x768") for one, size in zip(rows, sizes, strict=True)]
    return [
        *figures,
        estimate(f"{key}_auc_by_size", f"{label}: AUC of 'the frame is 1024x768', for comparison", auc, by_size),
    ]


def _presence(case: Case) -> Row:
    return case.example.group, bool(case.example.masses), case.score(LIVER, "mass_present")


def _malignancy(case: Case) -> Row:
    return case.example.group, case.example.malignant, case.score(LIVER_MASS, "malignancy")


def _frame_f1(right: Image) -> float:
    """Each frame is a true positive, or else one false positive (a wrong box) or one false negative (no box)."""
    return float(2 * right.sum() / (right.sum() + len(right)))


def _brier(truth: Image, scores: Image) -> float:
    return float(np.mean((truth - scores) ** 2))
