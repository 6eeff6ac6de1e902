"""The words that a label may use. Only a whole phrase counts, so that "no hydronephrosis" is never hydronephrosis."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from models.arrays import Points
from models.findings import HYDRONEPHROSIS, KIDNEY, LIVER, LIVER_MASS, RENAL_CYST, SUBTYPE_GROUPS
from models.networks.spec import CLASSES, HEALTHY

CYST, MASS = "cyst", "mass"
"""They mean nothing until their organ is known."""

SUBTYPES = {name: group for group, names in SUBTYPE_GROUPS.items() for name in names}
MASS_TERMS = {LIVER_MASS, *SUBTYPE_GROUPS, *SUBTYPES}
KIDNEY_CLASSES = {RENAL_CYST if name == CYST else name: name for name in CLASSES[1:]}
"""Each term's URI-CADS class."""

_SYNONYMS = {
    "hcc": ("hepatocellular carcinoma",),
    "cholangiocarcinoma": ("icc", "intrahepatic cholangiocarcinoma"),
    "metastasis": ("metastases",),
    "haemangioma": ("hemangioma",),
    "liver_cyst": ("hepatic cyst",),
    "fnh": ("focal nodular hyperplasia",),
    LIVER_MASS: ("liver lesion",),
    RENAL_CYST: ("kidney cyst", "cyst of kidney"),
    HYDRONEPHROSIS: ("hydronephrotic",),
    "poor_differentiation": ("poor corticomedullary differentiation",),
    HEALTHY: ("normal",),
    MASS: ("lesion",),
    KIDNEY: ("renal",),
}
_TERMS = {
    phrase: term
    for term in (*MASS_TERMS, *KIDNEY_CLASSES, LIVER, KIDNEY, HEALTHY, CYST, MASS)
    for phrase in (term.replace("_", " "), *_SYNONYMS.get(term, ()))
}
_IN_ORGAN = {(CYST, KIDNEY): RENAL_CYST, (CYST, LIVER): "liver_cyst", (MASS, LIVER): LIVER_MASS}
_ASIDE = re.compile(
    r"\b(left|right|lt|rt|structure|diameter|length|width|height|depth|distance|dimension|size|axis"
    r"|long|short|longest|major|minor|maximum|perpendicular|transverse|longitudinal|ap|d)\b"
)


class LabelFault(Exception):
    """Its sentence says what to mend in one file."""


@dataclass(frozen=True)
class Mark:
    """Two points are a pair of calipers, and more are an outline. Both are in the source image's pixels."""

    term: str
    points: Points
    frame: int = 1


def _words(phrase: str) -> str:
    return " ".join(_ASIDE.sub("", re.sub("[^a-z]", " ", phrase.lower())).split())


def term_of(phrase: str) -> str | None:
    return _TERMS.get(_words(phrase))


def is_a_size(measurement: str) -> bool:
    """Whether its name is that of a lesion's or an organ's extent, and not a duct's, a wall's or the cortex's."""
    return not _words(measurement) or _words(measurement) in _TERMS


def written_term(phrase: str) -> str:
    """For what a person typed, which must say all by itself."""
    term = term_of(phrase)
    if term is None or term in (CYST, MASS):
        known = ", ".join(sorted(set(_TERMS.values()) - {CYST, MASS}))
        raise LabelFault(f"'{phrase[:40]}' is no known label: choose from {known}.")
    return term


def term_among(phrases: Iterable[str], hints: Iterable[str] = ()) -> str:
    """For a measurement or a segment, whose finding and site are separate items. `hints` are the image's own labels."""
    terms = {term for phrase in phrases if (term := term_of(phrase))} - {HEALTHY}
    organs, hinted = terms & {LIVER, KIDNEY}, set(hints) & (MASS_TERMS | {RENAL_CYST})
    if len(organs) == 1:
        terms = {_IN_ORGAN.get((term, *organs), term) for term in terms}  # type: ignore[arg-type]
    for kept in (terms - {LIVER, KIDNEY, CYST, MASS, LIVER_MASS}, terms & {LIVER_MASS}):
        if len(kept) == 1:
            return kept.pop()
    if terms == organs and len(organs) == 1:
        return organs.pop()
    if terms <= {CYST, MASS} and len(hinted) == 1:
        return hinted.pop()
    raise LabelFault("A mark doesn't say what it is and in which organ: give the image's diagnosis in labels.csv.")
