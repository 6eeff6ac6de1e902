"""Who may open an association, and what is agreed with them."""

import socket
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from pydicom.uid import UID
from pynetdicom import AllStoragePresentationContexts, build_context
from pynetdicom.pdu import A_ASSOCIATE_AC, A_ASSOCIATE_RJ, A_ASSOCIATE_RQ
from pynetdicom.pdu_primitives import (
    A_ASSOCIATE,
    ImplementationClassUIDNotification,
    ImplementationVersionNameNotification,
    MaximumLengthNotification,
    SCP_SCU_RoleSelectionNegotiation,
)
from pynetdicom.presentation import PresentationContext, negotiate_as_acceptor

from node import routing
from node.config import Settings
from node.delivery.commitment import COMMITMENT
from node.identity import IMPLEMENTATION_NAME, IMPLEMENTATION_UID
from node.images.encodings import SOP_CLASSES, TRANSFER_SYNTAXES
from node.listener.statuses import Rejection
from node.listener.wire import MAX_PDU, Broken

VERIFICATION = "1.2.840.10008.1.1"
_UNCOMPRESSED = TRANSFER_SYNTAXES[:3]

CONTEXTS: dict[str, tuple[str, ...]] = {
    VERIFICATION: _UNCOMPRESSED,
    COMMITMENT: _UNCOMPRESSED,
    # Other classes are taken too, and never analysed: an archive that routes a whole study must not be held up.
    **{str(context.abstract_syntax): TRANSFER_SYNTAXES for context in AllStoragePresentationContexts},
    **dict.fromkeys(SOP_CLASSES, TRANSFER_SYNTAXES),
}
"""The transfer syntaxes accepted for each SOP class, in order of preference."""

Address = IPv4Address | IPv6Address


@dataclass(frozen=True)
class Caller:
    """`destinations` are the names of those that it is, whose commitment it may report."""

    calling_ae: str
    called_ae: str
    address: str
    may_send: bool
    is_archive: bool
    destinations: tuple[str, ...]


def read_request(encoded: bytes) -> A_ASSOCIATE:
    try:
        pdu = A_ASSOCIATE_RQ()
        pdu.decode(encoded)
        return pdu.to_primitive()
    except Exception as error:  # pynetdicom raises many types on malformed input
        raise Broken("The association request is malformed.") from error


def plain_address(text: str) -> Address:
    address = ip_address(text.partition("%")[0])
    return (isinstance(address, IPv6Address) and address.ipv4_mapped) or address


def identify(settings: Settings, request: A_ASSOCIATE, peer: Address, own: Address) -> Caller:
    title = request.calling_ae_title
    senders = [s for s in settings.senders if routing.matches(title, [s.ae_title]) and is_at(s.host, peer)]
    destinations = tuple(
        d.name for d in settings.destinations if d.commitment and d.ae_title == title and is_at(str(d.host), peer)
    )
    may_send = bool(senders) if settings.senders else peer.is_loopback or peer == own
    # The first entry decides, so that one scanner can be listed above a pattern that stands for an archive.
    return Caller(
        title, request.called_ae_title, str(peer), may_send, bool(senders and senders[0].archive), destinations
    )


def is_at(host: str, peer: Address) -> bool:
    if "/" in host:
        return peer in ip_network(host)
    try:
        return any(plain_address(str(found[4][0])) == peer for found in socket.getaddrinfo(host, None))
    except (OSError, UnicodeError):
        return False


def objection(settings: Settings, caller: Caller) -> tuple[Rejection, str] | None:
    if not (caller.may_send or caller.destinations):
        return Rejection.UNKNOWN_CALLER, "No entry under [[senders]] has this AE title and address."
    if not routing.answers_to(settings, caller.called_ae):
        return Rejection.UNKNOWN_CALLED, f"It called {caller.called_ae}, and this node is {settings.dicom.ae_title}."
    return None


def reject(rejection: Rejection) -> bytes:
    answer = A_ASSOCIATE()
    answer.result, answer.result_source, answer.diagnostic = rejection.value
    return A_ASSOCIATE_RJ(answer).encode()


def _supported(sop_class: str, syntaxes: tuple[str, ...]) -> PresentationContext:
    context = build_context(sop_class, list(syntaxes))
    if sop_class == COMMITMENT:  # the caller is the provider, reporting back
        context.scu_role, context.scp_role = False, True
    return context


_SUPPORTED = [_supported(*item) for item in CONTEXTS.items()]


def accept(request: A_ASSOCIATE) -> tuple[bytes, list[PresentationContext]]:
    """The A-ASSOCIATE-AC, and each proposed context with its result."""
    roles = {
        UID(str(item.sop_class_uid)): (item.scu_role, item.scp_role)
        for item in request.user_information
        if isinstance(item, SCP_SCU_RoleSelectionNegotiation)
    }
    length, uid, name = (
        MaximumLengthNotification(),
        ImplementationClassUIDNotification(),
        ImplementationVersionNameNotification(),
    )
    length.maximum_length_received = MAX_PDU
    uid.implementation_class_uid = UID(IMPLEMENTATION_UID)
    name.implementation_version_name = IMPLEMENTATION_NAME
    answer = A_ASSOCIATE()
    try:
        contexts, agreed_roles = negotiate_as_acceptor(request.presentation_context_definition_list, _SUPPORTED, roles)
        answer.application_context_name = request.application_context_name
        answer.calling_ae_title, answer.called_ae_title = request.calling_ae_title, request.called_ae_title
        answer.presentation_context_definition_results_list = contexts
        answer.user_information = [length, uid, name, *agreed_roles]
        return A_ASSOCIATE_AC(answer).encode(), contexts
    except Exception as error:  # as in `read_request`
        raise Broken("The association request is malformed.") from error
