"""Figures on a site's own labels. A section has only the figures that the labels and the models in use allow."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.metrics import roc_curve

from models.evaluation.cysts import cyst_figures, true_pairs
from models.evaluation.false_findings import flagged
from models.evaluation.figures import Figure, Row, Section, auc, estimate, roc, share
from models.evaluation.overlap import overlap
from models.evaluation.trial import Case
from models.findings import (
    CLINICAL,
    FACTORS_SCORE,
    HYDRONEPHROSIS,
    KIDNEY,
    LIVER,
    LIVER_MASS,
    LIVER_SUBTYPE,
    MALIGNANCY_MODELS,
    RENAL_CYST,
    STILL_SCORE,
    SUBTYPE_GROUPS,
)
from models.networks.spec import CLASSES


def site_sections(cases: Sequence[Case]) -> Iterator[Section]:
    classed = [case for case in cases if case.example.malignant is not None]
    yield _masses(cases, classed)
    for name, key in MALIGNANCY_MODELS.items():
        rows, stills = malignancy_rows(classed, key), malignancy_rows(classed, STILL_SCORE, among=key)
        figures = [
            estimate(f"{key}_auc", f"{name}: AUC on the masses that it scores", auc, rows),
            estimate(f"{key}_auc_still", "The still classifier's AUC on the same masses", auc, stills),
        ]
        yield _ranked(f"Malignancy by {name}", name, figures, rows)
    yield Section("Subtypes", (LIVER_SUBTYPE,), list(_subtypes(classed)))
    yield _diagnoses([case for case in cases if case.example.healthy or case.example.diagnoses])
    yield _cysts(cases)
    healthy = flagged([case for case in cases if case.example.healthy])
    yield Section("False lesions", (), [share("false_lesions", "Healthy images with a lesion from any model", healthy)])


def factors_section(rows: Sequence[Row]) -> Section:
    """Each row is a patient, whether their mass is malignant, and the C-model's score."""
    figure = estimate(f"{FACTORS_SCORE}_auc", f"{CLINICAL}: AUC on patients with a mass (that stage alone)", auc, rows)
    return _ranked("Malignancy by clinical factors alone", CLINICAL, [figure], rows)


def malignancy_rows(cases: Sequence[Case], key: str, among: str | None = None) -> list[Row]:
    """The highest score of each image on which a mass has the score `among`, which is `key` unless it is given."""
    return [
        (case.example.group, case.example.malignant, max(scores))
        for case in cases
        if case.example.malignant is not None
        and (scores := [mass.scores[key] for mass in case.of(LIVER_MASS) if (among or key) in mass.scores])
    ]


def youden(rows: Sequence[Row]) -> float:
    """Midway across the gap at which sensitivity plus specificity is greatest. The paper's figures are taken there."""
    false, true, levels = roc_curve([row[1] for row in rows], [row[2] for row in rows], drop_intermediate=False)
    best = 1 + int(np.argmax((true - false)[1:]))
    return round(float(levels[best : best + 2].mean()), 5)


def _ranked(title: str, bundle: str, figures: Sequence[Figure], rows: Sequence[Row]) -> Section:
    return Section(title, (bundle,), figures, [roc(title, rows)] if len({row[1] for row in rows}) > 1 else [])


def _masses(cases: Sequence[Case], classed: Sequence[Case]) -> Section:
    figures, pictures = overlap("mass", "Mass", LIVER_MASS, [(c, c.example.masses) for c in cases if c.example.masses])
    for organ in (LIVER, KIDNEY):
        outlined = [(c, [ring]) for c in cases if (ring := getattr(c.example, organ).outline) is not None]
        figures += overlap(organ, organ.capitalize(), organ, outlined)[0]
    rows = [(case.example.group, case.example.malignant, case.score(LIVER_MASS, "malignancy")) for case in classed]
    figures += [
        share(
            "mass_found", "Images of a mass that get one", [(c.example.group, bool(c.of(LIVER_MASS))) for c in classed]
        ),
        estimate("malignancy_auc", "Malignancy as reported: AUC, a missed mass scoring 0", auc, rows),
    ]
    for malignant, words in {True: "malignant", False: "benign"}.items():
        called = [(c.example.group, c.suspicious) for c in classed if c.example.malignant == malignant]
        figures.append(share(f"{words}_called_suspicious", f"Images of a {words} mass that get 'suspicious'", called))
    return Section("Liver masses", (LIVER_MASS, "frame"), figures, pictures=pictures)


def _subtypes(cases: Sequence[Case]) -> Iterator[Figure]:
    """On each image's surest mass."""
    for group, names in SUBTYPE_GROUPS.items():
        surest = [
            (case.example, max(case.of(LIVER_MASS), key=lambda mass: mass.scores["detection"]).scores)
            for case in cases
            if case.example.grade in names and case.of(LIVER_MASS)
        ]
        for name in names:
            rows = [(one.group, one.grade == name, scores[name]) for one, scores in surest if name in scores]
            yield estimate(
                f"subtype_{name}_auc", f"{name} against the other {group} subtypes: AUC on found masses", auc, rows
            )


def _diagnoses(cases: Sequence[Case]) -> Section:
    """Healthy images without a kidney in view aren't kidneys that were called right."""
    kidneys, figures = [case for case in cases if case.example.diagnoses or case.of(KIDNEY)], []
    for name in CLASSES[1:]:
        if any(name in kidney.scores for case in kidneys for kidney in case.of(KIDNEY)):
            rows = [(c.example.group, name in c.example.diagnoses, c.score(KIDNEY, name)) for c in kidneys]
            called = [(c.example.group, bool(c.of(name))) for c in kidneys if name in c.example.diagnoses]
            figures += [
                estimate(f"{name}_auc", f"{name}: AUC", auc, rows),
                share(f"{name}_sensitivity", f"{name}: sensitivity", called),
            ]
    return Section("Kidney diagnoses", (HYDRONEPHROSIS,), figures)


def _cysts(cases: Sequence[Case]) -> Section:
    marked = [case for case in cases if true_pairs(case.example)]
    healthy = [case for case in cases if case.example.healthy]
    return Section("Renal cysts", (RENAL_CYST,), cyst_figures(marked + healthy) if marked else [])
