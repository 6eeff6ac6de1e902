"""Asking a destination whether it is there, what it has, and for a past study."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from pydicom import Dataset
from pynetdicom import build_context
from pynetdicom.sop_class import (  # type: ignore[attr-defined]
    StudyRootQueryRetrieveInformationModelFind,
    StudyRootQueryRetrieveInformationModelMove,
    Verification,
)

from db.audit.actions import Action, Outcome
from node.config import Settings
from node.config.peers import Destination
from node.context import Node, Person
from node.delivery import web
from node.delivery.dimse import associate, requesting, status_of
from node.delivery.faults import PeerFault
from node.errors import NodeError
from node.images.header import text
from node.results.identity import put

_PENDING = (0xFF00, 0xFF01)
_UNKNOWN_DESTINATION = 0xA801
_MOVE_SECONDS = 3600
"""An archive need not answer a C-MOVE until it has sent the whole study, perhaps from tape."""


def echo(node: Node, destination: Destination, by: Person) -> str | None:
    """Why the destination didn't answer, or None if it did."""
    reason = None
    try:
        if destination.url:
            web.probe(destination)
        else:
            with (
                associate(node.settings, destination, [build_context(Verification)]) as peer,
                requesting(peer, "C-ECHO"),
            ):
                _require_success(status_of(peer.send_c_echo()), "C-ECHO")
    except PeerFault as fault:
        reason = str(fault)
    outcome = Outcome.FAILURE if reason else Outcome.SUCCESS
    node.note(Action.DESTINATION_ECHO, outcome, reason=reason, **destination.audited | vars(by))
    return reason


def instances_at(settings: Settings, destination: Destination, study_uid: str, series: Collection[str]) -> set[str]:
    """The SOP Instance UIDs that the destination has in those series."""
    queries = [_query("IMAGE", StudyInstanceUID=study_uid, SeriesInstanceUID=uid, SOPInstanceUID="") for uid in series]
    return {text(match, "SOPInstanceUID") for match in _find(settings, destination, queries)}


def fetch(node: Node, destination: Destination, by: Person, value: str) -> dict[str, int]:
    """Have the destination send each study with that accession number or UID. Returns the objects sent for each."""
    if not value or not value.isprintable() or set(value) & set("*?\\"):
        raise NodeError("Give one accession number or Study Instance UID, with no wildcard.")
    is_uid = re.fullmatch(r"[0-2](\.[0-9]+){2,}", value)
    keyword, name = ("StudyInstanceUID", "UID") if is_uid else ("AccessionNumber", "accession number")
    asked = {"study_uid" if is_uid else "accession_number": value}
    facts: dict[str, Any] = destination.audited | vars(by) | asked
    keys = {"StudyInstanceUID": "", "AccessionNumber": "", "PatientID": "", keyword: value}
    sent = {}
    try:
        # What comes back is checked, since an archive may read a value as a pattern or ignore the key.
        found = [m for m in _find(node.settings, destination, [_query("STUDY", **keys)]) if text(m, keyword) == value]
        if not found:
            raise NodeError(f"{destination.name} has no study with that {name}.")
        for match in found:
            uid = text(match, "StudyInstanceUID")
            facts |= {"study_uid": uid, "patient_id": text(match, "PatientID")}
            sent[uid] = _move(node.settings, destination, uid)
            node.note(Action.STUDY_FETCH, details={"objects": sent[uid]}, **facts)
    except NodeError as error:
        node.note(Action.STUDY_FETCH, Outcome.FAILURE, reason=str(error), **facts)
        raise
    return sent


def _query(level: str, **keys: str) -> Dataset:
    query = Dataset()
    if not all(value.isascii() for value in keys.values()):
        query.SpecificCharacterSet = "ISO_IR 192"
    for keyword, value in {"QueryRetrieveLevel": level, **keys}.items():
        put(query, keyword, value)
    return query


def _find(settings: Settings, destination: Destination, queries: Iterable[Dataset]) -> list[Dataset]:
    model, matches = StudyRootQueryRetrieveInformationModelFind, []
    with associate(settings, destination, [build_context(model)]) as peer, requesting(peer, "C-FIND"):
        for query in queries:
            answers = list(peer.send_c_find(query, model))
            _require_success(status_of(answers[-1][0]), "C-FIND")
            matches += [match for status, match in answers if match and status.Status in _PENDING]
    return matches


def _move(settings: Settings, destination: Destination, study_uid: str) -> int:
    model, title = StudyRootQueryRetrieveInformationModelMove, settings.dicom.ae_title
    with associate(settings, destination, [build_context(model)]) as peer, requesting(peer, "C-MOVE"):
        peer.dimse_timeout = _MOVE_SECONDS
        *_, (last, _) = peer.send_c_move(_query("STUDY", StudyInstanceUID=study_uid), title, model)
    status, sent = status_of(last), int(last.get("NumberOfCompletedSuboperations") or 0)
    if status == _UNKNOWN_DESTINATION:
        raise PeerFault(f"{destination.name} doesn't know {title}: add this node to its move destinations.")
    if status:
        raise PeerFault(
            f"{destination.name} ended the C-MOVE with 0x{status:04X} after {sent} objects: check that it knows"
            f" {title}, that the node is running, and that [[senders]] lists it."
        )
    return sent


def _require_success(status: int, service: str) -> None:
    if status:
        raise PeerFault(f"The destination answered the {service} with 0x{status:04X}.")
