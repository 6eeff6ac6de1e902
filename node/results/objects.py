"""The values that go into and come out of `build_objects`. Light to import."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from models.findings import ImageResult

if TYPE_CHECKING:
    from pydicom import Dataset

ResultKind = Literal["sr", "seg", "key_image"]

SOP_CLASSES: dict[ResultKind, str] = {
    "sr": "1.2.840.10008.5.1.4.1.1.88.33",
    "seg": "1.2.840.10008.5.1.4.1.1.66.4",
    "key_image": "1.2.840.10008.5.1.4.1.1.7",
}

MANUFACTURER = "sononode"
"""The Manufacturer and Manufacturer's Model Name of every result object."""


@dataclass(frozen=True)
class SourceImage:
    """A received file and what its analysis gave."""

    path: Path
    result: ImageResult


@dataclass(frozen=True)
class ResultObject:
    """A whole DICOM object with its file meta information, in Explicit VR Little Endian."""

    kind: ResultKind
    dataset: "Dataset"


@dataclass(frozen=True)
class Predecessor:
    """The SR of the version before, in the same study."""

    series_instance_uid: str
    sop_instance_uid: str


@dataclass(frozen=True)
class Verification:
    """A reader's review. `accepted` holds the keys of the entries that may be sent; any other entry is left out."""

    name: str
    at: datetime
    accepted: frozenset[str]
