"""Which kidney an image shows, from DICOM attributes alone: the two look alike, and a mirrored view swaps any cue."""

from collections.abc import Iterator

from pydicom import Dataset

from models.findings import Side
from node.images.header import text, values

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
    """The side, if an attribute states one and no other contradicts it."""
    letters = (text(header, keyword).upper() for keyword in ("ImageLaterality", "Laterality"))
    sides = {_LETTERS[letter] for letter in letters if letter in _LETTERS}
    sides |= {_CODES[code] for code in _anatomy_codes(header) if code in _CODES}
    return sides.pop() if len(sides) == 1 else None


def _anatomy_codes(dataset: Dataset) -> Iterator[str]:
    for keyword in _ANATOMY:
        for item in values(dataset, keyword):
            if isinstance(item, Dataset):
                yield text(item, "CodeValue")
                yield from _anatomy_codes(item)
