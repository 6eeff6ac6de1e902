"""Reading a header as scanners really write it: a damaged element costs that element, not the file."""

import logging
import math
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any, BinaryIO

from pydicom import Dataset, FileDataset, dcmread
from pydicom.multival import MultiValue
from pydicom.tag import BaseTag

from node.images.errors import UnreadableImage, damage_means

# pydicom quotes each nonconforming value in a warning and in its log, and the value may be a patient's name.
warnings.filterwarnings("ignore", module=r"pydicom\.")
logging.getLogger("pydicom").setLevel(logging.CRITICAL)

_PREAMBLE_BYTES = 128
_FIRST_GROUPS = (b"\x02\x00", b"\x08\x00", b"\x00\x08")


def is_dicom(path: Path) -> bool:
    """Whether the file starts as a DICOM file does, or as the bare data sets that old archives export."""
    with path.open("rb") as file:
        return _starts_as_dicom(file)


def read_header(path: Path, keywords: Collection[str] | None = None) -> Dataset:
    """The standard elements before the pixels, or only those named, which is quicker. Reading any of them is safe.

    Raises UnreadableImage for a file that isn't DICOM or can't be parsed.
    """
    with path.open("rb") as file:
        return parse_header(file, keywords)[0]


def parse_header(file: BinaryIO, keywords: Collection[str] | None = None) -> tuple[FileDataset, set[BaseTag]]:
    """The header, and the tags of the damaged elements that were left out of it. The file is left at its pixels."""
    if not _starts_as_dicom(file):
        raise UnreadableImage("The file isn't DICOM.")
    with damage_means("The DICOM header is damaged or cut short."):
        header = dcmread(file, stop_before_pixels=True, force=True, specific_tags=keywords and list(keywords))  # type: ignore[arg-type]
    _drop_damaged(header.file_meta)
    damaged = _drop_damaged(header)
    for keyword in ("SOPClassUID", "SOPInstanceUID"):
        if not header.get(keyword) and (uid := text(header.file_meta, f"MediaStorage{keyword}")):
            header.add_new(keyword, "UI", uid)
    return header, damaged


def values(dataset: Dataset, keyword: str) -> list[Any]:
    """An element's values or items, however many: none if it is absent or empty."""
    value = dataset.get(keyword)
    if value is None or value == "":
        return []
    return list(value) if isinstance(value, MultiValue | list) or dataset[keyword].VR == "SQ" else [value]


def items(dataset: Dataset, keyword: str) -> list[Dataset]:
    """A sequence's items. Each value that was written in place of one gives an empty item."""
    return [value if isinstance(value, Dataset) else Dataset() for value in values(dataset, keyword)]


def text(dataset: Dataset, keyword: str) -> str:
    """An element as one string, empty if it is absent."""
    return "\\".join(map(str, values(dataset, keyword))).strip()


def numbers(dataset: Dataset, keyword: str) -> list[float]:
    """An element's numbers: none if it is absent, or holds anything else."""
    try:
        return [float(value) for value in values(dataset, keyword)]
    except (TypeError, ValueError):
        return []


def number(dataset: Dataset, keyword: str) -> float:
    """An element's one number, or NaN."""
    found = numbers(dataset, keyword)
    return found[0] if len(found) == 1 else math.nan


def integer(dataset: Dataset, keyword: str) -> int | None:
    """An element's one whole number, or None."""
    found = number(dataset, keyword)
    return int(found) if found.is_integer() else None


def frame_count(header: Dataset) -> int:
    return max(integer(header, "NumberOfFrames") or 1, 1)


def _starts_as_dicom(file: BinaryIO) -> bool:
    start = file.read(_PREAMBLE_BYTES + 4)
    file.seek(0)
    return start[_PREAMBLE_BYTES:] == b"DICM" or (start[:2] in _FIRST_GROUPS and 0 in start[2:4])


def _drop_damaged(dataset: Dataset) -> set[BaseTag]:
    """pydicom parses a value on first use, so use each now. Private elements, often the damaged ones, go unread."""
    damaged = set()
    for tag in list(dataset.keys()):
        if tag.is_private:
            del dataset[tag]
            continue
        try:
            element = dataset[tag]
            for item in element.value if element.VR == "SQ" else ():
                _drop_damaged(item)
        except Exception:  # noqa: BLE001 - pydicom raises a dozen types on damaged values
            del dataset[tag]
            damaged.add(tag)
    return damaged
