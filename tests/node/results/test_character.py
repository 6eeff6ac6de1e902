from dataclasses import replace
from datetime import UTC, datetime

from models.findings import FACTORS_SCORE, Factor
from node.results import character
from node.results.objects import Verification
from node.results.report import Report
from tests.support.findings import Study, lesion, liver
from tests.support.manual import rows

FACTORS = (Factor("age", 66, shap=0.001), Factor("afp", 2, "<", "2026-03-01", -1.2), Factor("cea", None, shap=0.25))


def said(images, verification=None):
    report = Report.of(images, verification)
    return [text for _, text in character.character_lines(report.sources, report.entries, report.withheld)]


def test_the_c_model_speaks_only_if_no_image_of_the_study_shows_a_mass(tmp_path):
    study = Study(tmp_path)
    plain = study.add(liver(scores={"detection": 0.9, FACTORS_SCORE: 0.123}))
    plain = replace(plain, result=replace(plain.result, factors=FACTORS))
    assert said([plain]) == [
        "No liver mass was seen. Were there one, these factors alone would score it 0.12 for malignancy."
        " SHAP values, in log-odds: AFP -1.20, CEA missing +0.25.",
        "age 66 years; AFP <2 ng/mL (2026-03-01). Missing or too old: CEA.",
    ]
    both = [plain, study.add(liver(), lesion())]
    assert said(both) == said(both, Verification("A", datetime.now(UTC), frozenset())) == []


def test_a_rejected_mass_takes_its_scores_with_it(tmp_path):
    scores = {"detection": 0.9, "malignancy": 0.8, "malignancy_clip": 0.8, "malignancy_still": 0.6}
    images = [Study(tmp_path).add(lesion(scores=scores | {"haemangioma": 0.3, "fnh": 0.7}))]
    assert said(images) == [
        "L1: from the clip 0.80. For comparison, from one frame 0.60.",
        "L1: if benign, FNH 0.70, haemangioma 0.30. This doesn't say whether the mass is benign or malignant.",
    ]
    assert said(images, Verification("A", datetime.now(UTC), frozenset())) == []


def test_the_manual_lists_every_code():
    sentences = (character.BASIS, character.SUBTYPE, character.CLINICAL_FACTORS, character.WITHOUT_MASS)
    listed = [tuple(row[:2]) for row in rows("sr-codes.md", "Private code")]
    assert listed == [(code.value, code.meaning) for code in (*character.SCORES.values(), *sentences)]
