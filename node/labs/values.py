"""From a laboratory's code, text and unit to a number in the models' own unit. What is in doubt is refused."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from models.findings import LABS
from node.errors import NodeError


class LabFault(NodeError):
    """Its sentence quotes no patient's name or ID."""


@dataclass(frozen=True)
class Test:
    """`loinc` has only codes for serum or plasma. `units` multiply a value into the unit of `LABS`."""

    names: tuple[str, ...]
    loinc: tuple[str, ...]
    units: Mapping[str, float]
    most: float
    least: float = 0


_MASS = {"ng/ml": 1, "ug/l": 1}
_ENZYME = {"u/l": 1, "iu/l": 1, "ukat/l": 60, "nkat/l": 0.06}
_BILIRUBIN = {"umol/l": 1, "mg/dl": 17.104, "mg/l": 1.7104}
_AFP_UNITS = dict.fromkeys(("iu/ml", "u/ml", "kiu/l", "ku/l"), 1.21)

TESTS = {
    "afp": Test(("alpha fetoprotein",), ("1834-1", "19176-7", "53961-9", "53962-7"), _MASS | _AFP_UNITS, 1e7),
    "cea": Test(("carcinoembryonic antigen",), ("2039-6",), _MASS, 1e6),
    "alb": Test(("albumin",), ("1751-7", "61151-7", "61152-5"), {"g/l": 1, "g/dl": 10}, most=70, least=8),
    "ggt": Test(("gamma gt",), ("2324-2",), _ENZYME, 20_000, 1),
    "ast": Test(("got",), ("1920-8", "30239-8"), _ENZYME, 50_000, 1),
    "alt": Test(("gpt",), ("1742-6", "1743-4", "1744-2"), _ENZYME, 50_000, 1),
    "alp": Test(("alkaline phosphatase",), ("6768-6",), _ENZYME, 20_000, 3),
    "tbil": Test(("total bilirubin", "bilirubin total"), ("1975-2", "14631-6"), _BILIRUBIN, 1500, 1),
    "dbil": Test(("direct bilirubin", "bilirubin direct"), ("1968-7", "14629-0"), _BILIRUBIN, 1200),
    "hbsag": Test(("hepatitis b surface antigen",), ("5195-3", "5196-1"), {}, 1),
}
LOINC = {code: name for name, test in TESTS.items() for code in test.loinc}
_NAMES = {alias: name for name, test in TESTS.items() for alias in (name, *test.names)}
_POSITIVE = ("positive", "pos", "reactive", "detected", "10828004", "11214006", "260373001")
_NEGATIVE = ("negative", "neg", "non reactive", "nonreactive", "not detected", "260385009", "131194007", "260415000")
_NUMBER = re.compile(r"(?:([<>])=?\s*)?(\d*[.,]?\d+)", re.ASCII)


def words(text: str) -> str:
    return " ".join(re.sub("[-_,]", " ", text.lower()).split())


def named_test(text: str) -> str | None:
    return LOINC.get(text) or _NAMES.get(words(text))


def read_value(name: str, text: str, unit: str, thousands: str = ",") -> tuple[float | None, str]:
    """The value and its bound. There is no value in a remark, such as "haemolysed".

    `thousands` is the mark that may also group digits where the text comes from.
    """
    test, label = TESTS[name], name.upper()
    text = text.strip().replace("\u2264", "<").replace("\u2265", ">")
    if name == "hbsag" and words(text) in _POSITIVE + _NEGATIVE:
        return float(words(text) in _POSITIVE), ""
    if not re.search(r"\d", text):
        return None, ""
    if name == "hbsag":
        raise LabFault("HBsAg must be positive or negative: a number depends on the assay's cut-off.")
    if not (match := _NUMBER.fullmatch(text)):
        raise LabFault(f"{label} isn't a plain number.")
    if re.fullmatch(rf"[1-9]\d{{0,2}}[{thousands}]\d{{3}}", match[2]):
        raise LabFault(f"{label} is {match[2]}, where the mark may be for decimals or for thousands.")
    if (factor := test.units.get(re.sub(r"[\[\] ]", "", re.sub("^(\u03bc|mc)", "u", unit.casefold())))) is None:
        raise LabFault(f"{label} is in '{unit[:20]}', and must be in one of {', '.join(test.units)}.")
    value = float(match[2].replace(",", ".")) * factor
    if not test.least <= value <= test.most:
        raise LabFault(f"{label} would be {value:g} {LABS[name]}, which can't be right: check its unit.")
    return float(f"{value:.6g}"), match[1] or ""
