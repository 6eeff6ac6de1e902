"""Laboratory results from an HL7 v2 ORU^R01 message."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

import hl7

from db.labs import Lab
from node.config.labs import LabSettings
from node.labs.values import LOINC, LabFault, read_value

_RECORD_NUMBERS = ("", "MR", "PI", "PT")
"""The types of ID that a PACS goes by. An account or insurance number may equal another patient's record number."""
_FINAL, _CORRECTED, _WITHDRAWN = ("F",), ("C",), ("D", "W", "X")


@dataclass
class Results:
    labs: list[Lab] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def part(segment: hl7.Segment, number: int, component: int = 1, repeat: int = 1) -> str:
    """Empty where the message has nothing, or HL7's explicit null."""
    try:
        text = str(segment.extract_field(1, number, repeat, component)).strip()
    except IndexError:
        return ""
    return "" if text == '""' else text.replace("\0", "")


def read_results(message: hl7.Message, settings: LabSettings) -> Results:
    """Tests that the models don't use, and results that aren't final, are passed over."""
    header, results = message.segment("MSH"), Results()
    if (part(header, 9), part(header, 9, 2)) not in (("ORU", "R01"), ("ORU", "")):
        raise LabFault("Only ORU R01 messages are taken.")
    if part(header, 11) != "P":
        raise LabFault("MSH-11 doesn't mark it as a production message.")
    sent = _moment(part(header, 7), "MSH-7")
    patient = order = None
    for segment in message:
        match str(segment[0]):
            case "PID":
                patient, order = segment, None
            case "OBR":
                order = segment
            case "OBX" if test := _test(segment, settings):
                try:
                    if patient is None or order is None:
                        raise LabFault("An OBX has no PID and OBR before it.")
                    results.labs += _labs(test, segment, order, patient, sent, results.faults)
                except LabFault as fault:
                    results.faults.append(str(fault))
    return results


def _test(observation: hl7.Segment, settings: LabSettings) -> str | None:
    """A local code counts only if it is configured: one laboratory's ALB is in urine."""
    for first in (1, 4):
        code, system = part(observation, 3, first), part(observation, 3, first + 2)
        if test := settings.codes.get(code) or (LOINC.get(code) if system in ("LN", "LOINC") else None):
            return test
    return None


def _labs(
    test: str, observation: hl7.Segment, order: hl7.Segment, patient: hl7.Segment, sent: datetime, faults: list[str]
) -> Iterator[Lab]:
    """One for each of the patient's record numbers. A value that can't be read still replaces the one it corrects."""
    if not (status := part(observation, 11)):
        raise LabFault(f"{test.upper()} has no status in OBX-11.")
    if status not in _FINAL + _CORRECTED + _WITHDRAWN:
        return
    taken = _moment(part(order, 7) or part(observation, 14), "OBR-7")
    repeats = range(1, len(patient(3)) + 1) if len(patient) > 3 else ()
    numbers = [n for n in repeats if part(patient, 3, 1, n) and part(patient, 3, 5, n) in _RECORD_NUMBERS]
    if not numbers:
        raise LabFault("PID-3 has no medical record number.")
    value, bound = None, ""
    try:
        if status not in _WITHDRAWN:
            value, bound = read_value(test, _text(observation), part(observation, 6) or part(observation, 6, 2))
    except LabFault as fault:
        faults.append(str(fault))
    for repeat in numbers:
        yield Lab(
            patient_id=part(patient, 3, 1, repeat),
            issuer=_issuer(patient, repeat),
            birth_date=part(patient, 7)[:8] if len(part(patient, 7)) >= 8 else "",
            test=test,
            value=value,
            bound=bound,
            taken_at=taken,
            order_number=part(order, 3),
            amends=status not in _FINAL,
            reported_at=sent,
        )


def _issuer(patient: hl7.Segment, repeat: int) -> str:
    """An authority that has only a universal ID is still an authority, and must not pass for none."""
    try:
        return part(patient, 3, 4, repeat) or str(patient.extract_field(1, 3, repeat, 4, 2))
    except IndexError:
        return ""


def _text(observation: hl7.Segment) -> str:
    if part(observation, 5, repeat=2):
        raise LabFault("An OBX has several values.")
    first, second, *rest = (part(observation, 5, component) for component in range(1, 5))
    if part(observation, 2) == "SN":  # a range or a ratio has more parts, and is then no plain number
        return f"{first.lstrip('=')}{second}{''.join(rest)}"
    return second if part(observation, 2) in ("CE", "CWE") and part(observation, 5, 3) != "SCT" and second else first


def _moment(text: str, where: str) -> datetime:
    """Without an offset it is this machine's local time."""
    try:
        if re.match(r"\d{8}", text):
            moment: datetime = hl7.parse_datetime(text)
            return moment.astimezone()
    except (ValueError, OverflowError):
        pass
    raise LabFault(f"{where} has no date, or no valid one.")
