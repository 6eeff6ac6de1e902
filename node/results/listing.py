"""Which of a study's findings the report lists, in what order and under what labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from models.findings import LIVER, Finding
from node.results.objects import SourceImage
from node.results.sources import Source
from node.results.views import View
from node.results.wording import assessment_of, kind_of, name_of, sentence_case, size_of

NEARLY_AS_SURE = 0.1
"""Views whose detection scores are this close to the best count as equally good."""


@dataclass(frozen=True)
class Entry:
    """One line of the report. `code` is such as "L1". `views` show the same thing, and the first is measured."""

    code: str
    views: tuple[View, ...]

    @property
    def view(self) -> View:
        return self.views[0]

    @property
    def key(self) -> str:
        return self.view.key

    @property
    def image(self) -> SourceImage:
        return self.view.source.image

    @property
    def finding(self) -> Finding:
        return self.view.finding

    @property
    def size(self) -> str:
        return size_of(self.finding)

    @property
    def label(self) -> str:
        """The title in a viewer's list, where about 25 characters fit."""
        finding, kind = self.finding, kind_of(self.finding.kind)
        if not finding.is_lesion:
            return f"AI {name_of(finding)}" if finding.side else f"AI {self.code} {kind.tag}"
        side = "" if finding.side is None or kind.organ == LIVER else {"left": "Lt ", "right": "Rt "}[finding.side]
        return f"AI {self.code} {side}{assessment_of(finding) or kind.tag}"

    @property
    def caption(self) -> str:
        """The label on a key image, which has no list beside it to say what kind of lesion was assessed."""
        assessment = assessment_of(self.finding)
        return f"AI {self.code} {name_of(self.finding)}\n{assessment}" if assessment else self.label

    @property
    def description(self) -> str:
        finding = self.finding
        name = name_of(finding)
        if finding.side is None and kind_of(finding.kind).organ not in {LIVER, None}:
            name += ", side not stated"
        size = "not measured (no scale)" if finding.calipers and self.view.mm is None else self.size
        if not finding.is_lesion and self.view.mm is not None:
            size = f"length {size}"
        assessment: str = finding.assessment or ""
        if assessment and "malignancy" in finding.scores:
            assessment += f" (malignancy score {finding.scores['malignancy']:.2f})"
        facts = ", ".join(filter(None, [name, size, assessment]))
        return f"{self.code}: {sentence_case(facts)}. {sentence_case(self.view.source.place(finding.frame))}."


def entries_of(sources: Sequence[Source]) -> tuple[Entry, ...]:
    """Lesions, largest first, and then the organs that were measured. The order of arrival changes nothing."""
    views = [
        View.measured(source, finding)
        for source in sorted(sources, key=lambda source: source.order)
        for finding in source.image.result.findings
        if finding.is_lesion or finding.calipers
    ]
    groups = [_best_first(group) for group in _join_sides(_join_twins(views))]
    lesions = sorted((group for group in groups if group[0].finding.is_lesion), key=_largest_first)
    organs = sorted((group for group in groups if not group[0].finding.is_lesion), key=_right_left_unknown)
    return (
        *(Entry(f"L{number}", group) for number, group in enumerate(lesions, 1)),
        *(Entry(f"{group[0].finding.kind[0].upper()}{number}", group) for number, group in enumerate(organs, 1)),
    )


def _join_twins(views: Sequence[View]) -> list[list[View]]:
    groups: list[list[View]] = []
    for view in views:
        for group in groups:
            sides = {member.finding.side for member in (view, *group)} - {None}
            if len(sides) < 2 and all(view.source is not twin.source for twin in group) and view.is_twin_of(group[0]):
                group.append(view)
                break
        else:
            groups.append([view])
    return groups


def _join_sides(groups: Sequence[list[View]]) -> list[list[View]]:
    joined: dict[object, list[View]] = {}
    for index, group in enumerate(groups):
        kind = group[0].finding.kind
        side = next((view.finding.side for view in group if view.finding.side), None)
        sided = [replace(view, finding=replace(view.finding, side=side)) for view in group]
        joined.setdefault((kind, side) if side and kind_of(kind).one_a_side else index, []).extend(sided)
    return list(joined.values())


def _best_first(group: Sequence[View]) -> tuple[View, ...]:
    """The best view has a scale, is among the surest, and of those is the longest, as an oblique cut falls short."""

    def detection(view: View) -> float:
        return view.finding.scores.get("detection", 0)

    candidates = [view for view in group if view.mm is not None] or group
    surest = max(map(detection, candidates))
    best = max(
        (view for view in candidates if detection(view) >= surest - NEARLY_AS_SURE),
        key=lambda view: (view.mm or 0, detection(view)),
    )
    return (best, *(view for view in group if view is not best))


def _largest_first(group: Sequence[View]) -> tuple[float, float]:
    return -(group[0].mm or 0), -float(np.ptp(group[0].box, axis=0).max())


def _right_left_unknown(group: Sequence[View]) -> int:
    return ("right", "left", None).index(group[0].finding.side)
