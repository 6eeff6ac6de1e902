"""One image of a site's, with all that its labels say about it."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from models.data.example import Split
from models.findings import KIDNEY, LIVER, SUBTYPE_GROUPS
from models.geometry import area, length
from models.networks.spec import HEALTHY
from ops.site.terms import MASS_TERMS, SUBTYPES, LabelFault, Mark

_LEAST_PIXELS = 4
_OVERHANG = 2


@dataclass
class Labelled:
    """`path` is a DICOM file, and `name` the site's own file. `written` are its diagnoses in labels.csv."""

    name: str
    path: Path
    size: tuple[int, int]
    frames: int
    patient: str
    split: Split | None = None
    written: set[str] = field(default_factory=set)
    marks: list[Mark] = field(default_factory=list)
    calls: dict[str, tuple[bool, bool]] = field(default_factory=dict)

    @property
    def terms(self) -> set[str]:
        return self.written | {mark.term for mark in self.marks}

    @property
    def subtype(self) -> str | None:
        return min(self.terms & set(SUBTYPES), default=None)

    @property
    def malignant(self) -> bool | None:
        return "malignant" in self._groups if self._groups else None

    @property
    def _groups(self) -> set[str]:
        return {SUBTYPES.get(term, term) for term in self.terms} & set(SUBTYPE_GROUPS)

    def add(self, mark: Mark) -> None:
        """Of two pairs of calipers that cross, the longer is the lesion's length."""
        points, is_pair = mark.points, len(mark.points) == 2
        if not (
            1 <= mark.frame <= self.frames
            and (points >= -_OVERHANG).all()
            and (points <= np.add(self.size, _OVERHANG)).all()
        ):
            raise LabelFault(f"Its {mark.term} lies outside the image, or on no frame of it.")
        if (length(points) if is_pair else area(points) ** 0.5) < _LEAST_PIXELS:
            raise LabelFault(f"Its {mark.term} is under {_LEAST_PIXELS} pixels across.")
        if is_pair and mark.term in (LIVER, KIDNEY):
            return
        crossing = [other for other in self.marks if is_pair and _cross(mark, other)]
        self.marks = [other for other in self.marks if all(other is not one for one in crossing)]
        self.marks.append(max([mark, *crossing], key=lambda one: length(one.points)))

    def check(self) -> None:
        if not self.patient:
            raise LabelFault("It has no patient ID, which the split goes by: give one in labels.csv.")
        if HEALTHY in self.terms and (lesions := self.terms - {HEALTHY, LIVER, KIDNEY}):
            raise LabelFault(f"It is labelled both healthy and {min(lesions)}.")
        if len(self._groups) > 1 or len(self.terms & set(SUBTYPES)) > 1:
            raise LabelFault(f"It may have one liver diagnosis, and has {', '.join(sorted(self.terms & MASS_TERMS))}.")
        if self.calls and self.malignant is None:
            raise LabelFault("It has readers' calls, and no benign or malignant diagnosis to hold them against.")


def split_of(patient: str) -> Split:
    """It depends on the ID alone, so nobody moves from test to train as the collection grows."""
    tenth = int.from_bytes(hashlib.sha256(patient.encode()).digest()[:8]) % 10
    return "train" if tenth < 7 else "val" if tenth < 8 else "test"


def _cross(mark: Mark, other: Mark) -> bool:
    if (other.term, other.frame, len(other.points)) != (mark.term, mark.frame, 2):
        return False
    apart = np.linalg.norm(mark.points.mean(axis=0) - other.points.mean(axis=0))
    return bool(apart < max(length(mark.points), length(other.points)) / 3)
