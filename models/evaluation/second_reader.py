"""The paper's consensus rule: a junior's call stands if the model agrees, and otherwise a senior decides."""

from collections.abc import Mapping, Sequence

from models.evaluation.figures import Row, Section, share
from models.evaluation.trial import Case
from models.findings import LIVER_MASS

Calls = Mapping[str, tuple[bool, bool]]
"""For each pair of readers, whether its junior and its senior call the mass malignant."""


def second_reader_section(readings: Sequence[tuple[Case, Calls]]) -> Section:
    """Every pair's reading of every image counts once. Where the model finds no mass, the senior is asked."""
    rows: dict[str, list[Row]] = {"junior": [], "senior": [], "consensus": [], "saved": []}
    for case, calls in readings:
        truth, model = case.example.malignant, case.suspicious if case.of(LIVER_MASS) else None
        for junior, senior in calls.values():
            final = junior if junior == model else senior
            for name, value in zip(
                rows, (junior == truth, senior == truth, final == truth, junior == model), strict=True
            ):
                rows[name].append((case.example.group, value))
    return Section(
        "Second reader",
        (),
        [
            share("junior_accuracy", "Accuracy of the junior readers alone", rows["junior"]),
            share("senior_accuracy", "Accuracy of the senior readers alone", rows["senior"]),
            share("consensus_accuracy", "Accuracy of the consensus rule", rows["consensus"]),
            share("senior_work_saved", "Readings for which no senior is asked", rows["saved"]),
        ],
    )
