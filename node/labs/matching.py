"""Which clinical factors belong to an image: its patient's, drawn shortly before it, and still standing."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from dateutil.relativedelta import relativedelta
from pydicom import Dataset

from db.labs import Lab
from models.findings import LABS, Factor
from node.config.labs import LabSettings
from node.images.header import items, text
from node.results.identity import identity_of

_YEARS = {"Y": 1, "M": 12, "W": 52, "D": 365}
_OLDEST = 120


@dataclass(frozen=True)
class Matcher:
    """`labs_of` gives all results under a patient ID, in order of arrival."""

    settings: LabSettings
    labs_of: Callable[[str], Iterable[Lab]]

    @classmethod
    def among(cls, labs: Sequence[Lab], settings: LabSettings) -> "Matcher":
        by_patient: dict[str, list[Lab]] = {}
        for lab in labs:
            by_patient.setdefault(lab.patient_id, []).append(lab)
        return cls(settings, lambda patient_id: by_patient.get(patient_id, []))

    def factors(self, header: Dataset) -> tuple[Factor, ...]:
        """Every factor, with no value where it is missing."""
        patient = identity_of(header)
        day = _day(text(patient, "StudyDate"))
        newest: dict[str, Factor] = {}
        for lab in sorted(self.standing(header), key=lambda lab: lab.taken_at):
            taken = lab.taken_at.astimezone().date()
            if day and 0 <= (day - taken).days <= self.settings.max_age_days:
                newest[lab.test] = as_factor(lab)
        return (
            Factor("age", _age(patient, day)),
            Factor("sex", {"M": 1.0, "F": 0.0}.get(text(patient, "PatientSex"))),
            *(newest.get(name, Factor(name, None)) for name in LABS),
        )

    def standing(self, header: Dataset) -> list[Lab]:
        """The patient's values, less those that a later word on the same specimen or order has replaced."""
        patient, usual = identity_of(header), self.settings.default_issuer
        issuer = _issuer(patient) or usual
        theirs = [lab for lab in self.labs_of(text(patient, "PatientID")) if (lab.issuer or usual) == issuer]
        if len({text(patient, "PatientBirthDate"), *(lab.birth_date for lab in theirs)} - {""}) > 1:
            return []  # two people have this ID, and a result without a birth date could be either's
        kept: list[Lab] = []
        for lab in sorted(theirs, key=lambda lab: (lab.amends, lab.reported_at)):
            kept = [*(earlier for earlier in kept if not _replaces(lab, earlier)), lab]
        return [lab for lab in kept if lab.value is not None]


def as_factor(lab: Lab) -> Factor:
    return Factor(lab.test, lab.value, lab.bound, lab.taken_at.astimezone().date().isoformat())


def _issuer(patient: Dataset) -> str:
    """An authority that has only a universal ID is still an authority, as it is in HL7."""
    universal = (text(one, "UniversalEntityID") for one in items(patient, "IssuerOfPatientIDQualifiersSequence"))
    return text(patient, "IssuerOfPatientID") or next(universal, "")


def _replaces(lab: Lab, earlier: Lab) -> bool:
    same_order = lab.amends and lab.order_number != "" and lab.order_number == earlier.order_number
    return lab.test == earlier.test and (lab.taken_at == earlier.taken_at or same_order)


def _day(written: str) -> date | None:
    return date.fromisoformat(written) if written else None


def _age(patient: Dataset, day: date | None) -> float | None:
    """Anonymisers write a birth date of 1900, or of the day itself."""
    born, stated = _day(text(patient, "PatientBirthDate")), text(patient, "PatientAge")
    if born and day and born < day and (years := relativedelta(day, born).years) < _OLDEST:
        return float(years)
    if stated and int(stated[:3]) and (years := int(stated[:3]) // _YEARS[stated[3]]) < _OLDEST:
        return float(years)
    return None


NO_LABS = Matcher.among([], LabSettings())
