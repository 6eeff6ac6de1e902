"""An audit event as a DICOM audit message (PS3.15 A.5) inside a syslog frame (RFC 5424 and RFC 5425)."""

import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from db.audit.actions import Action, Outcome
from db.audit.chain import Event

APPLICATION = "sononode"
PRIVATE_SCHEME = "99SONONODE"
MAX_BYTES = 8000
"""rsyslog by default cuts off a message at about 8 KiB, which would leave broken XML."""

_FREE_TEXTS = Event._fields[Event._fields.index("actor") : Event._fields.index("details")]
_NOT_XML = re.compile("[\x00-\x1f\x7f\ufffe\uffff]")  # line breaks are legal XML, but would split a log's lines


class Code(NamedTuple):
    value: str
    meaning: str
    scheme: str = "DCM"


class Kind(NamedTuple):
    event_id: Code
    action_code: str
    type_code: Code | None = None


_ACTIVITY = Code("110100", "Application Activity")
_LOG_USED = Code("110101", "Audit Log Used")
_ACCESSED = Code("110103", "DICOM Instances Accessed")
_TRANSFERRED = Code("110104", "DICOM Instances Transferred")
_DELETED = Code("110105", "DICOM Study Deleted")
_ALERT = Code("110113", "Security Alert")
_AUTHENTICATION = Code("110114", "User Authentication")
_SOFTWARE = Code("110131", "Software Configuration")
_SECURITY = Code("110129", "Security Configuration")
_SOURCE, _DESTINATION = Code("110153", "Source Role ID"), Code("110152", "Destination Role ID")

KINDS: dict[str, Kind] = {
    Action.NODE_START: Kind(_ACTIVITY, "E", Code("110120", "Application Start")),
    Action.NODE_STOP: Kind(_ACTIVITY, "E", Code("110121", "Application Stop")),
    Action.CONFIG_CHANGE: Kind(_ALERT, "E", _SOFTWARE),
    Action.MODEL_ADD: Kind(_ALERT, "E", _SOFTWARE),
    Action.MODEL_SWITCH: Kind(_ALERT, "E", _SOFTWARE),
    Action.MODEL_CHANGE: Kind(_ALERT, "E", _SOFTWARE),
    Action.OBJECT_RECEIVE: Kind(_TRANSFERRED, "C"),
    Action.IMAGE_ANALYSE: Kind(_ACCESSED, "R"),
    Action.RESULT_CREATE: Kind(_ACCESSED, "C"),
    Action.DELIVERY_SEND: Kind(_TRANSFERRED, "R"),
    Action.STUDY_DELETE: Kind(_DELETED, "D"),
    Action.STUDY_VIEW: Kind(_ACCESSED, "R"),
    Action.STUDY_REVIEW: Kind(_ACCESSED, "U"),
    Action.USER_LOGIN: Kind(_AUTHENTICATION, "E", Code("110122", "Login")),
    Action.USER_LOGOUT: Kind(_AUTHENTICATION, "E", Code("110123", "Logout")),
    Action.USER_CHANGE: Kind(_ALERT, "E", Code("110137", "User Security Attributes Changed")),
    Action.CONSOLE_ACCESS: Kind(_ALERT, "E", Code("110132", "Use of Restricted Function")),
    Action.AUDIT_QUERY: Kind(_LOG_USED, "R"),
    Action.AUDIT_EXPORT: Kind(_LOG_USED, "R"),
    Action.AUDIT_VERIFY: Kind(_LOG_USED, "R"),
    Action.AUDIT_ROTATE: Kind(_ALERT, "E", _SECURITY),
    Action.AUDIT_RESTORE: Kind(_ALERT, "E", _SECURITY),
}
_CALLER_REFUSED = Kind(_ALERT, "E", Code("110126", "Node Authentication"))


def syslog_frame(event: Event, ae_title: str) -> bytes:
    priority = 85 if event.outcome == Outcome.SUCCESS else 84  # facility 10 (security); notice or warning
    host = re.sub("[^!-~]", "_", event.host)[:255]
    header = f"<{priority}>1 {_time(event)} {host} {APPLICATION} - DICOM+RFC3881 - "
    for version in _ever_shorter(event):
        if len(message := f"{header}\ufeff{audit_message(version, ae_title)}".encode()) <= MAX_BYTES:
            break
    return b"%d %b" % (len(message), message)


def _ever_shorter(event: Event) -> Iterator[Event]:
    """The details go first, then the ends of long texts. The database keeps them whole."""
    yield event
    for limit in (1000, 256, 64, 16):
        texts = {name: text[:limit] for name in _FREE_TEXTS if (text := getattr(event, name))}
        yield event._replace(details=None, **texts)


def audit_message(event: Event, ae_title: str) -> str:
    """`ae_title` is this node's. What DICOM has no event for goes under the action's own name, as a private code."""
    own_code = Code(event.action, event.action, PRIVATE_SCHEME)
    kind = KINDS.get(event.action, Kind(own_code, "E"))
    if event.action == Action.ASSOCIATION_OPEN and event.outcome == Outcome.REFUSED:
        kind = _CALLER_REFUSED
    root = Element("AuditMessage")
    identification = _add(
        root,
        "EventIdentification",
        EventActionCode=kind.action_code,
        EventDateTime=_time(event),
        EventOutcomeIndicator="0" if event.outcome == Outcome.SUCCESS else "4",
    )
    _code(identification, "EventID", kind.event_id)
    for code in filter(None, (kind.type_code, own_code)):
        _code(identification, "EventTypeCode", code)
    if event.reason:
        _add(identification, "EventOutcomeDescription").text = event.reason
    _participants(root, event, kind, ae_title)
    _add(_add(root, "AuditSourceIdentification", AuditSourceID=event.host), "AuditSourceTypeCode", **{"csd-code": "4"})
    _objects(root, event, kind)
    return '<?xml version="1.0" encoding="UTF-8"?>' + _NOT_XML.sub("\ufffd", tostring(root, encoding="unicode"))


def _participants(root: Element, event: Event, kind: Kind, ae_title: str) -> None:
    inbound = event.action in (Action.OBJECT_RECEIVE, Action.ASSOCIATION_OPEN, Action.ASSOCIATION_CLOSE)
    own_role, peer_role = None, None
    if kind.event_id == _TRANSFERRED:
        own_role, peer_role = (_DESTINATION, _SOURCE) if inbound else (_SOURCE, _DESTINATION)
    elif kind.event_id == _ACTIVITY:
        own_role = Code("110150", "Application")
    if event.actor:
        _participant(root, event.actor, None, event.address or event.host, None, requestor=True)
    peer = event.ae_title or event.destination
    if peer or peer_role or inbound or (event.address and not event.actor):
        address = None if event.actor else event.address
        asked = inbound and not event.actor
        _participant(root, peer or address or "unknown", event.ae_title, address, peer_role, requestor=asked)
    _participant(root, APPLICATION, ae_title, event.host, own_role, requestor=not (event.actor or inbound))


def _participant(
    root: Element, name: str, ae_title: str | None, address: str | None, role: Code | None, *, requestor: bool
) -> None:
    address, address_type = _access_point(address) if address else (None, None)
    participant = _add(
        root,
        "ActiveParticipant",
        UserID=name,
        AlternativeUserID=ae_title and f"AETITLES={ae_title}",
        UserIsRequestor=str(requestor).lower(),
        NetworkAccessPointID=address,
        NetworkAccessPointTypeCode=address_type,
    )
    if role:
        _code(participant, "RoleIDCode", role)


def _access_point(address: str) -> tuple[str, str]:
    """The address without a port, and DICOM's code for an IP address, a URI or a machine's name."""
    host = re.sub(r":\d+$", "", address)
    for candidate in (address, host.strip("[]")):
        with suppress(ValueError):
            return str(ip_address(candidate)), "2"
    return (address, "5") if "://" in address else (host, "1")


def _objects(root: Element, event: Event, kind: Kind) -> None:
    about_a_study = kind.event_id in (_ACCESSED, _TRANSFERRED, _DELETED)
    if event.study_uid or event.accession_number or about_a_study:
        study = _object(root, event.study_uid or "unknown", "2", "3", Code("110180", "Study Instance UID"))
        if event.accession_number or event.instance_uid:
            description = _add(study, "ParticipantObjectDescription")
            if event.accession_number:
                _add(description, "Accession", Number=event.accession_number)
            if event.instance_uid:
                _add(_add(description, "SOPClass", NumberOfInstances="1"), "Instance", UID=event.instance_uid)
    if event.patient_id or about_a_study:
        _object(root, event.patient_id or "unknown", "1", "1", Code("2", "Patient Number", "RFC-3881"))
    # The event's number shows the repository any gap or repeat, and its MAC is a checkpoint on another machine.
    log = _object(root, f"sononode:audit:{event.id}", "2", "13", Code("12", "URI", "RFC-3881"), "Security Audit Log")
    for name in ("mac", "outcome", "destination", "models", "details"):
        if value := getattr(event, name):
            _add(log, "ParticipantObjectDetail", type=name, value=b64encode(value.encode()).decode())


def _object(root: Element, identity: str, kind: str, role: str, id_type: Code, name: str | None = None) -> Element:
    element = _add(
        root,
        "ParticipantObjectIdentification",
        ParticipantObjectID=identity,
        ParticipantObjectTypeCode=kind,
        ParticipantObjectTypeCodeRole=role,
    )
    _code(element, "ParticipantObjectIDTypeCode", id_type)
    _add(element, "ParticipantObjectName").text = name or identity
    return element


def _code(parent: Element, tag: str, code: Code) -> None:
    _add(parent, tag, **{"csd-code": code.value}, codeSystemName=code.scheme, originalText=code.meaning)


def _add(parent: Element, tag: str, **attributes: str | None) -> Element:
    return SubElement(parent, tag, {name: value for name, value in attributes.items() if value})


def _time(event: Event) -> str:
    return f"{event.time:%Y-%m-%dT%H:%M:%S.%f}Z"
