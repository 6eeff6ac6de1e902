from models.data.example import Example
from models.evaluation.second_reader import second_reader_section
from models.evaluation.site import youden
from models.evaluation.trial import Case
from tests.support.findings import lesion


def test_the_senior_decides_only_where_junior_and_model_differ():
    def reading(patient, truth, model, junior, senior):
        found = [] if model is None else [lesion(assessment="suspicious" if model else "indeterminate")]
        return Case(Example("site", patient, patient, None, malignant=truth), found), {"1": (junior, senior)}

    section = second_reader_section(
        [
            reading("agreed and right", True, True, True, False),
            reading("agreed and wrong", True, False, False, True),
            reading("put right", False, False, True, False),
            reading("also put right", True, True, False, True),
            reading("no mass found", True, None, False, True),
        ]
    )
    assert {one.key: one.value for one in section.figures} == {
        "junior_accuracy": 0.2,
        "senior_accuracy": 0.8,
        "consensus_accuracy": 0.8,
        "senior_work_saved": 0.4,
    }


def test_the_threshold_lies_midway_across_the_best_gap():
    assert youden([("a", False, 0.1), ("b", False, 0.3), ("c", True, 0.5), ("d", True, 0.9)]) == 0.4
