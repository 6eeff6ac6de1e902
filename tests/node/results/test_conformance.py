"""The conformance statement's tables, held against the listener, the senders and the objects."""

import pkgutil
from functools import reduce
from importlib import import_module

import pydicom
import pytest
from pydicom.datadict import dictionary_description
from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import AE, AllStoragePresentationContexts, evt
from pynetdicom.sop_class import SOPClass

import node.delivery
from node.config import Settings
from node.config.peers import Destination
from node.delivery import dimse, peers
from node.delivery.faults import PeerFault, Refusal
from node.identity import IMPLEMENTATION_NAME, IMPLEMENTATION_UID, VERSION
from node.images import encodings
from node.images.header import text
from node.listener.negotiation import COMMITMENT, CONTEXTS, VERIFICATION
from node.listener.statuses import Rejection, Status
from node.listener.wire import MAX_PDU
from node.results import identity
from tests.support.manual import rows

PAGE = "conformance.md"
STORAGE = {context.abstract_syntax for context in AllStoragePresentationContexts}


def classes(*, scu=None, scp=None):
    return {uid for _, uid, user, provider in rows(PAGE, "SOP class") if user == scu or provider == scp}


def test_each_uid_has_its_name():
    for name, uid, *_ in rows(PAGE, "SOP class") + rows(PAGE, "Transfer syntax"):
        assert name == UID(uid).name + " (Retired)" * (UID(uid).is_retired and not UID(uid).is_transfer_syntax)


def test_the_classes_and_syntaxes_accepted():
    syntaxes = tuple(uid for _, uid in rows(PAGE, "Transfer syntax"))
    assert classes(scp="analysed") == set(encodings.SOP_CLASSES)
    assert classes(scp="yes") == {VERIFICATION}
    assert classes(scp="stored") <= STORAGE
    assert dict.fromkeys(STORAGE | classes(scp="analysed"), syntaxes) | dict.fromkeys(
        (VERIFICATION, COMMITMENT), syntaxes[:3]
    ) == dict(CONTEXTS)


def test_the_classes_used_and_created(files):
    modules = (import_module(f"node.delivery.{each.name}") for each in pkgutil.iter_modules(node.delivery.__path__))
    used = {value for module in modules for value in vars(module).values() if isinstance(value, SOPClass)}
    assert classes(scu="yes") == used
    assert classes(scu="created") == {pydicom.dcmread(path).SOPClassUID for path in files["lesions"]}


def test_the_parameters():
    listed = rows(PAGE, "Parameter")
    assert [value for _, value, key in listed if not key] == [
        IMPLEMENTATION_UID,
        "SONONODE_ and the version",
        str(MAX_PDU),
    ]
    assert f"SONONODE_{VERSION}" == IMPLEMENTATION_NAME
    for _, value, key in listed[3:]:
        assert value == str(reduce(getattr, key.split("."), Settings())).removesuffix(".0")


def test_the_listeners_answers():
    assert [int(status, 16) for status, _ in rows(PAGE, "Status")] == sorted(Status)
    assert [tuple(map(int, row[1].split(","))) for row in rows(PAGE, "Rejection")] == [each.value for each in Rejection]


def test_what_the_sender_makes_of_each_answer():
    def outcome(status):
        try:
            dimse.require_stored(int(status, 16))
        except PeerFault as fault:
            return "refused" if isinstance(fault, Refusal) else "retried"
        return "stored"

    for statuses, listed in rows(PAGE, "Answer"):
        assert {outcome(status) for status in statuses.split(",")} == {listed}


def test_what_the_sender_proposes(files):
    proposals = []

    def record(event):
        contexts = event.assoc.requestor.primitive.presentation_context_definition_list
        proposals.append([(context.abstract_syntax, *context.transfer_syntax) for context in contexts])

    archive = AE("PACS")
    archive.add_supported_context(VERIFICATION)
    server = archive.start_server(("127.0.0.1", 0), block=False, evt_handlers=[(evt.EVT_REQUESTED, record)])
    destination = Destination(name="pacs", ae_title="PACS", host="127.0.0.1", port=server.server_address[1])
    try:
        with dimse.storing(Settings(), destination, files["lesions"]):
            pass
        with pytest.raises(Refusal):
            peers.instances_at(Settings(), destination, "2.25.1", ["2.25.2"])
    finally:
        archive.shutdown()

    storing, ((_, *finding),) = proposals
    either = (ExplicitVRLittleEndian, ImplicitVRLittleEndian)
    assert sorted(storing) == sorted((uid, syntax) for uid in classes(scu="created") for syntax in either)
    assert [syntax.name for syntax in finding] == [
        *("Implicit VR Little Endian", "Explicit VR Little Endian"),
        *("Deflated Explicit VR Little Endian", "Explicit VR Big Endian"),
    ]


def test_the_attributes_copied():
    assert {name: absent for name, absent, _ in rows(PAGE, "Attribute")} == {
        dictionary_description(keyword): "empty" if keyword in identity.ALWAYS else "left out"
        for keyword in identity.KEYWORDS
    }


def test_the_fixed_values(files):
    for path in (path for report in files.values() for path in report):
        dataset = pydicom.dcmread(path)
        values = {element.name: text(dataset, element.keyword) for element in dataset if element.VR in ("CS", "LO")}
        kind = {"OT": "key image"}.get(dataset.Modality, dataset.Modality)
        listed = {name: value for which, name, value in rows(PAGE, "Object") if which in ("all", kind)}
        assert len(listed) > 2
        assert listed.items() <= values.items()
        assert dataset.file_meta.TransferSyntaxUID == ExplicitVRLittleEndian
        assert not any(element.is_private for element in dataset.iterall())
