"""What a site's own liver models add to the report: further scores, subtypes, and the clinical factors used."""

from collections.abc import Iterator, Sequence

from pydicom.sr.coding import Code

from models.findings import FACTORS, FACTORS_SCORE, LIVER_MASS, STILL_SCORE, SUBTYPE_GROUPS, Factor, Finding
from node.results.codes import private
from node.results.listing import Entry
from node.results.sources import Source

BASIS = private("score_basis", "Basis of the malignancy score")
SUBTYPE = private("subtype", "Subtype")
CLINICAL_FACTORS = private("clinical_factors", "Clinical factors used")
WITHOUT_MASS = private("factors_alone", "Clinical factors alone")

_BASES = {
    "malignancy_clip_clinical": "the clip and clinical factors",
    "malignancy_clip": "the clip",
    "malignancy_clinical": "one frame and clinical factors",
    STILL_SCORE: "one frame",
}
_WORDS = {"age": "age", "sex": "sex", "hbsag": "HBsAg", "hcc": "HCC", "fnh": "FNH", "liver_cyst": "cyst"}
_TWO_WAY = {"sex": ("female", "male"), "hbsag": ("negative", "positive")}
_LEAST_SHAP = 0.005


def _subtype(name: str) -> str:
    return _WORDS.get(name, name)


SCORES = {
    **{
        key: private(key.removeprefix("malignancy_"), f"Malignancy score from {words}") for key, words in _BASES.items()
    },
    **{
        name: private(name.replace("cholangiocarcinoma", "icc"), f"Score for {_subtype(name)}, if {group}")
        for group, names in SUBTYPE_GROUPS.items()
        for name in names
    },
}
"""By key in a finding's scores. A code's value holds 16 characters."""


def further_scores(finding: Finding) -> list[tuple[Code, float]]:
    return [(code, round(finding.scores[key], 2)) for key, code in SCORES.items() if key in finding.scores]


def character_lines(
    sources: Sequence[Source], entries: Sequence[Entry], withheld: Sequence[Entry]
) -> Iterator[tuple[Code, str]]:
    """Nothing, unless one of a site's models has scored something."""
    masses = [entry for entry in entries if entry.finding.kind == LIVER_MASS]
    used: dict[str, list[str]] = {}
    for entry in masses:
        scores = entry.finding.scores
        if bases := [f"{words} {scores[key]:.2f}" for key, words in _BASES.items() if key in scores]:
            yield BASIS, f"{entry.code}: from {bases[0]}. For comparison, from {'; from '.join(bases[1:])}."
        if groups := list(_subtypes(scores)):
            yield (
                SUBTYPE,
                f"{entry.code}: {'; '.join(groups)}. This doesn't say whether the mass is benign or malignant.",
            )
        if factors := entry.image.result.factors:
            used.setdefault(_listed(factors), []).append(entry.code)
    yield from ((CLINICAL_FACTORS, f"{', '.join(listed)}: {text}") for text, listed in used.items())
    if not masses and all(entry.finding.kind != LIVER_MASS for entry in withheld):
        yield from _without_mass(sources)


def _subtypes(scores: dict[str, float]) -> Iterator[str]:
    """A benign subtype is only ever given under its "if", since no mass is called benign."""
    for group, names in SUBTYPE_GROUPS.items():
        if ranked := sorted((name for name in names if name in scores), key=lambda name: -scores[name]):
            yield f"if {group}, " + ", ".join(f"{_subtype(name)} {scores[name]:.2f}" for name in ranked)


def _without_mass(sources: Sequence[Source]) -> Iterator[tuple[Code, str]]:
    """From the image that came last, which was matched with the most results."""
    results = [source.image.result for source in sources]
    scored = [
        (one.scores[FACTORS_SCORE], r.factors) for r in results for one in r.findings if FACTORS_SCORE in one.scores
    ]
    for score, factors in scored[-1:]:
        ranked = sorted((one for one in factors if abs(one.shap or 0) >= _LEAST_SHAP), key=lambda f: -abs(f.shap or 0))
        effects = ", ".join(f"{_name(one)}{' missing' * (one.value is None)} {one.shap:+.2f}" for one in ranked)
        opening = (
            f"No liver mass was seen. Were there one, these factors alone would score it {score:.2f} for malignancy."
        )
        yield WITHOUT_MASS, f"{opening} SHAP values, in log-odds: {effects or 'all 0'}."
        yield CLINICAL_FACTORS, _listed(factors)


def _listed(factors: Sequence[Factor]) -> str:
    known = "; ".join(_value(factor) for factor in factors if factor.value is not None) or "none"
    missing = ", ".join(_name(factor) for factor in factors if factor.value is None)
    return f"{known}." + (f" Missing or too old: {missing}." if missing else "")


def _name(factor: Factor) -> str:
    return _WORDS.get(factor.name, factor.name.upper())


def _value(factor: Factor) -> str:
    if factor.name in _TWO_WAY:
        value = _TWO_WAY[factor.name][bool(factor.value)]
    else:
        value = f"{factor.bound}{factor.value:.10g} {FACTORS[factor.name]}"
    return f"{_name(factor)} {value}" + (f" ({factor.taken})" if factor.taken else "")
