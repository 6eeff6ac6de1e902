"""The patient and study attributes that results copy from their source, mended where a scanner broke the rules.

What an archive matches on (name, ID, accession number) is copied as it is, valid or not. Anything else that is invalid
is put right where its meaning is plain and left empty otherwise: no identity is invented.
"""

import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from datetime import date

from pydicom import DataElement, Dataset, config
from pydicom.charset import convert_encodings, decode_bytes, encode_string, python_encoding
from pydicom.datadict import dictionary_VR
from pydicom.valuerep import CUSTOMIZABLE_CHARSET_VR, TEXT_VR_DELIMS

from node.images import header as attribute

LATIN_1, UTF_8 = "ISO_IR 100", "ISO_IR 192"
ISSUER = ("LocalNamespaceEntityID", "UniversalEntityID", "UniversalEntityIDType", "IdentifierTypeCode")


def _date(text: str) -> str:
    if match := re.fullmatch(r"(\d{4})[-./]?(\d\d)[-./]?(\d\d)", text, re.ASCII):
        with suppress(ValueError):
            date(*map(int, match.groups()))
            return "".join(match.groups())
    return ""


def _matching(pattern: str, drop: str = " ") -> Callable[[str], str]:
    return lambda text: mended if re.fullmatch(pattern, mended := text.replace(drop, ""), re.ASCII) else ""


def _sex(text: str) -> str:
    return text[0].upper() if text.upper() in {"M", "MALE", "F", "FEMALE", "O", "OTHER"} else ""


def _line(length: int) -> Callable[[str], str]:
    return lambda text: re.sub(r"[\\\x00-\x1f]", " ", text)[:length]


ALWAYS: dict[str, Callable[[str], str]] = {
    "PatientName": str,
    "PatientID": str,
    "PatientBirthDate": _date,
    "PatientSex": _sex,
    "AccessionNumber": str,
    "StudyID": _line(16),
    "StudyDate": _date,
    "StudyTime": _matching(r"([01]\d|2[0-3])([0-5]\d(([0-5]\d|60)(\.\d{1,6})?)?)?", drop=":"),
    "ReferringPhysicianName": _line(64),
}
IF_PRESENT: dict[str, Callable[[str], str]] = {
    "IssuerOfPatientID": str,
    "PatientAge": _matching(r"\d{3}[DWMY]"),
    "StudyDescription": _line(64),
}
ISSUER_SEQUENCES = ("IssuerOfPatientIDQualifiersSequence", "IssuerOfAccessionNumberSequence")
KEYWORDS = (*ALWAYS, *IF_PRESENT, *ISSUER_SEQUENCES)


def put(dataset: Dataset, keyword: str, value: object) -> None:
    """Sets a value unchecked, since pydicom's warning about an invalid one would print it in the log."""
    dataset.add(DataElement(keyword, dictionary_VR(keyword), value, validation_mode=config.IGNORE))


def identity_of(header: Dataset) -> Dataset:
    """The attributes as decoded text, so that they can be written in any character set that holds them."""
    identity = Dataset()
    for keyword, mend in (ALWAYS | IF_PRESENT).items():
        if (text := mend(attribute.text(header, keyword))) or keyword in ALWAYS:
            put(identity, keyword, text)
    for sequence in ISSUER_SEQUENCES:
        item = Dataset()
        for source in attribute.items(header, sequence)[:1]:
            for keyword in ISSUER:
                if text := attribute.text(source, keyword):
                    put(item, keyword, text)
        if item:
            put(identity, sequence, [item])
    return identity


def character_set(declared: str, dataset: Dataset) -> list[str]:
    """The source's own character set, spelt right, where it holds every text, since that archive is known to read it.

    Failing that Latin-1, as which undeclared bytes were read, so that they go back as they came; and else UTF-8.
    """
    texts = (str(element.value) for element in dataset.iterall() if element.VR in CUSTOMIZABLE_CHARSET_VR)
    wanted = [part for text in texts if not text.isascii() for part in re.split("[=^]", text) if part]
    for terms in (re.sub("^ISO.IR", "ISO_IR", declared).split("\\"), [LATIN_1]):
        if any(terms) and set(terms) <= set(python_encoding) and all(_holds(terms, text) for text in wanted):
            return terms
    return [UTF_8]


def _holds(terms: list[str], text: str) -> bool:
    with warnings.catch_warnings(action="ignore"), suppress(UnicodeError):
        encodings = convert_encodings(terms)
        return decode_bytes(encode_string(text, encodings), encodings, TEXT_VR_DELIMS) == text
    return False
