"""What the listener needs of a header, read once for a run of objects that differ only in their own UID."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pydicom import Dataset
from pydicom.filereader import data_element_generator
from pydicom.tag import BaseTag, Tag
from pydicom.uid import UID

from db.audit.trail import storable
from node import routing
from node.images import scope
from node.images.errors import OutOfScope, UnreadableImage, damage_means
from node.images.header import read_header, text

_STUDY = {
    "study_uid": "StudyInstanceUID",
    "patient_id": "PatientID",
    "patient_name": "PatientName",
    "issuer": "IssuerOfPatientID",
    "birth_date": "PatientBirthDate",
    "accession_number": "AccessionNumber",
    "description": "StudyDescription",
    "study_date": "StudyDate",
}
_IMAGE = {
    "sop_instance_uid": "SOPInstanceUID",
    "sop_class_uid": "SOPClassUID",
    "series_uid": "SeriesInstanceUID",
    "station": "StationName",
}
_SCANNER = ("Manufacturer", "ManufacturerModelName")
_KEYWORDS = {*_STUDY.values(), *_IMAGE.values(), *_SCANNER, *routing.ATTRIBUTES.values()}
_TAGS: list[BaseTag | int] = [int(Tag(keyword)) for keyword in _KEYWORDS]
_OWN_UID, _PIXELS = int(Tag("SOPInstanceUID")), int(Tag("FloatPixelData"))
_NEEDED = {int(Tag(keyword)) for keyword in ("SOPClassUID", "PatientID", "StudyInstanceUID", "SeriesInstanceUID")}
"""Without these, the quick reading may have lost its way, and proves no two headers alike."""


@dataclass(frozen=True)
class Header:
    """`study` and `image` are columns of those tables. `skipped` says why its class is never analysed."""

    study: Mapping[str, str]
    image: Mapping[str, str]
    manufacturer: str
    facts: routing.Facts
    skipped: str | None


class Headers:
    """One association's. Decoding the values is a third of the time that a small image takes."""

    def __init__(self, calling_ae: str, called_ae: str) -> None:
        self._titles = calling_ae, called_ae
        self._last: tuple[object, Header] | None = None

    def read(self, path: Path, start: int, syntax: UID) -> Header:
        """`start` is where the data set begins. Raises UnreadableImage."""
        raw = _undecoded(path, start, syntax)
        uid = raw.pop(_OWN_UID, None)
        uid = uid.rstrip(b"\0 ") if isinstance(uid, bytes) else b""
        is_plain = raw.keys() >= _NEEDED and len(uid) <= 64 and uid.replace(b".", b"").isdigit()
        if is_plain and self._last and self._last[0] == raw:
            return replace(self._last[1], image={**self._last[1].image, "sop_instance_uid": uid.decode()})
        header = read_header(path, _KEYWORDS)
        scanner = storable(" ".join(text(header, keyword) for keyword in _SCANNER)) or ""
        image, facts = _columns(header, _IMAGE) | {"scanner": scanner}, routing.facts_of(header, *self._titles)
        self._last = (
            raw,
            Header(_columns(header, _STUDY), image, text(header, "Manufacturer"), facts, out_of_scope(header)),
        )
        return self._last[1]


def _undecoded(path: Path, start: int, syntax: UID) -> dict[int, object]:
    """The bytes of the wanted elements and of the character set; none if the header needs a more tolerant reader."""
    encoding = syntax.is_implicit_VR, syntax.is_little_endian
    try:
        with path.open("rb") as file, damage_means("It is left to `read_header`."):
            file.seek(start)
            elements = data_element_generator(file, *encoding, lambda tag, *_: int(tag) >= _PIXELS, specific_tags=_TAGS)
            return {int(element.tag): element.value for element in elements}
    except UnreadableImage:
        return {}


def _columns(header: Dataset, keywords: Mapping[str, str]) -> dict[str, str]:
    return {column: storable(text(header, keyword)) or "" for column, keyword in keywords.items()}


def out_of_scope(header: Dataset) -> str | None:
    """Why an object of this class is never analysed."""
    try:
        scope.require_ultrasound(header)
    except (OutOfScope, UnreadableImage) as reason:
        return str(reason)
    return None
