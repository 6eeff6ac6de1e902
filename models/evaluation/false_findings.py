"""What is reported where there is nothing: lesions on healthy frames, and organs where they aren't in view."""

from collections.abc import Sequence

from models.data.sets import ABDOMEN_HEALTHY, KIDNEY_NORMAL, LIVER_AUL, OTHER_ANATOMY
from models.evaluation.figures import Picture, Row, Section, share
from models.evaluation.trial import Case, Trial
from models.findings import KIDNEY, LIVER

HEALTHY_SETS = (ABDOMEN_HEALTHY, LIVER_AUL, KIDNEY_NORMAL)
MOST_PICTURES = 9


def healthy_cases(trial: Trial) -> list[Case]:
    return [case for source in HEALTHY_SETS for case in trial.cases(source) if case.example.healthy]


def false_lesion_section(trial: Trial) -> Section:
    cases = healthy_cases(trial)
    figures = [share("false_lesions", "Healthy frames with a lesion from any model", flagged(cases))]
    for source in HEALTHY_SETS:
        rows = flagged([case for case in cases if case.example.source == source])
        figures.append(share(f"false_lesions_{source}", f"The same, in {source}", rows))
    abdomens = trial.cases(ABDOMEN_HEALTHY)
    for volunteer in sorted({case.example.group for case in abdomens}):
        rows = flagged([case for case in abdomens if case.example.group == volunteer])
        figures.append(share(f"false_lesions_volunteer_{volunteer}", f"The same, in its volunteer {volunteer}", rows))
    pictures = [
        Picture(f"False {finding.kind}: {case.example.name}", case.example.read(), [], case.rings(finding.kind))
        for case in cases
        for finding in case.findings
        if finding.is_lesion
    ]
    return Section("False lesions", ("frame",), figures, pictures=pictures[:MOST_PICTURES])


def view_section(trial: Trial) -> Section:
    others = [(case.example.group, bool(case.findings)) for case in trial.cases(OTHER_ANATOMY)]
    figures = [share("other_anatomy", "Fetal head and breast frames with any finding", others)]
    for grade, labels in {"masked": "the publisher's masks", "": "model-labelled views"}.items():
        cases = [case for case in trial.cases(ABDOMEN_HEALTHY) if case.example.grade == grade]
        for organ in (LIVER, KIDNEY):
            for in_view, words in {False: "without", True: "with"}.items():
                rows = [
                    (case.example.group, bool(case.of(organ)))
                    for case in cases
                    if getattr(case.example, organ).in_view is in_view
                ]
                label = f"A {organ} is reported on {ABDOMEN_HEALTHY} frames {words} one, by {labels}"
                figures.append(share(f"{organ}_reported_{words}_{grade or 'unmasked'}", label, rows))
    return Section("View check", ("frame",), figures)


def flagged(cases: Sequence[Case]) -> list[Row]:
    return [(f"{c.example.source} {c.example.group}", any(one.is_lesion for one in c.findings)) for c in cases]
