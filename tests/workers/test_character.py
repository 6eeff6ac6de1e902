"""The C-model inside the one analysis function."""

import hl7
import numpy as np
import pytest

from models.character.trees import Trees
from models.findings import CLINICAL, FACTORS, FACTORS_SCORE, Algorithm
from node.config.labs import LabSettings
from node.images.limits import Limits
from node.images.wrap import wrap_frames
from node.labs.matching import Matcher
from node.labs.oru import read_results
from tests.support.dicom import ScriptedAnalyser, save, spot_frame
from tests.support.labs import oru
from workers.analysis import analyse_file


def one_split():
    """AFP above 20 gives a logit of 2, and anything else -2."""
    low, missing, share = (np.full((2, len(FACTORS)), value) for value in (-np.inf, 1.0, 1.0))
    high, afp = -low, list(FACTORS).index("afp")
    high[0, afp], low[1, afp], missing[1, afp], share[:, afp] = 20, 20, 0, 0.5
    return Trees(Algorithm(CLINICAL, "1", "0" * 64, ()), np.array([-2.0, 2.0]), low, high, missing, share)


@pytest.mark.parametrize(
    ("patient", "spots", "score"), [("P1", [], 0.8808), ("P2", [], None), ("P1", [(160, 120, 40, 30)], None)]
)
def test_it_scores_a_liver_without_a_mass_of_a_patient_with_labs(tmp_path, patient, spots, score):
    analyser = ScriptedAnalyser()
    analyser.runners, analyser.trees = {}, one_split()
    analyser.algorithms += (analyser.trees.algorithm,)
    labs = Matcher.among(read_results(hl7.parse(oru()), LabSettings()).labs, LabSettings())
    file = save(wrap_frames(spot_frame(*spots), 0.3, PatientID=patient, StudyDate="20260302"), tmp_path / "image")

    result = analyse_file(file, analyser, Limits(), labs)
    assert result.findings[0].scores.get(FACTORS_SCORE) == score
    assert {one.name: (one.value, one.shap) for one in result.factors if one.shap} == (
        {"afp": (412, 2)} if score else {}
    )
