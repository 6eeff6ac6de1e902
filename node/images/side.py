"""Which kidney an image shows, from DICOM attributes alone: the two look alike, and a mirrored view swaps any cue."""

from collections.abc import Iterator

from pydicom import Dataset

from models.findings import Side
from node.images.header import items, text

_LETTERS: dict[str, Side | None] = {"L": "left", "R": "right", "B": None}
_CODES: dict[str, Side | None] = {
    # SNOMED CT, then the older SNOMED RT: a side as a modifier, a kidney of that side, and both sides.
    **dict.fromkeys(("7771000", "G-A101", "18639004", "T-71020"), "left"),
    **dict.fromkeys(("24028007", "G-A100", "9846003", "T-71010"), "right"),
    **dict.fromkeys(("51440002", "G-A102"), None),
}
_ANATOMY = (
    "AnatomicRegionSequence",
    "AnatomicRegionModifierSequence",
    "PrimaryAnatomicStructureSequence",
    "PrimaryAnatomicStructureModifierSequence",
)


def stated_side(header: Dataset) -> Side | None:
    """The side, if an attribute states one and no other contradicts it.

    Laterality is the whole series'. Scanners fill it with a default, and put both kidneys in one series, so alone it
    names a kidney only in a series of that body part.
    """
    own = _letter(header, "ImageLaterality") | {_CODES[code] for code in _anatomy_codes(header) if code in _CODES}
    sides = own | _letter(header, "Laterality")
    is_stated = own or text(header, "BodyPartExamined").upper() == "KIDNEY"
    return sides.pop() if is_stated and len(sides) == 1 else None


def _letter(header: Dataset, keyword: str) -> set[Side | None]:
    letter = text(header, keyword).upper()
    return {_LETTERS[letter]} if letter in _LETTERS else set()


def _anatomy_codes(dataset: Dataset) -> Iterator[str]:
    for keyword in _ANATOMY:
        for item in items(dataset, keyword):
            yield text(item, "CodeValue")
            yield from _anatomy_codes(item)
