"""Storage Commitment: asking a destination to answer for what it was sent, and recording its report."""

from collections.abc import Collection, Sequence
from typing import Any

from pydicom import Dataset
from pydicom.uid import UID
from pynetdicom import build_context, evt
from pynetdicom.sop_class import (  # type: ignore[attr-defined]
    StorageCommitmentPushModel,
    StorageCommitmentPushModelInstance,
)
from sqlalchemy import select

from db import jobs, studies
from db.audit.actions import Action, Outcome
from db.base import now
from db.tables import Delivery, DeliveryState
from node.config.peers import Destination
from node.context import Node
from node.delivery.dimse import associate, requesting, status_of
from node.delivery.faults import PeerFault
from node.images.header import text, values
from node.results.identity import put
from node.results.uids import new_uid

COMMITMENT: UID = StorageCommitmentPushModel
MAX_SENDS = 3
"""How often an object is sent to a destination that then says that it doesn't have it."""
_REQUEST = 1


def request(node: Node, destination: Destination, deliveries: Sequence[Delivery]) -> None:
    """The report may come on this association, or at any time after on one that the destination opens."""
    action = Dataset()
    action.TransactionUID = new_uid(node.settings.results.uid_root)
    action.ReferencedSOPSequence = [_reference(delivery) for delivery in deliveries]
    with node.write() as session:
        for delivery in deliveries:
            session.get_one(Delivery, delivery.id).transaction_uid = str(action.TransactionUID)

    def on_report(event: evt.Event) -> tuple[int, None]:
        record_report(node, [destination.name], event.event_information)
        return 0, None

    contexts, handlers = [build_context(COMMITMENT)], [(evt.EVT_N_EVENT_REPORT, on_report)]
    with associate(node.settings, destination, contexts, handlers) as peer, requesting(peer, "Storage Commitment"):
        response, _ = peer.send_n_action(action, _REQUEST, COMMITMENT, StorageCommitmentPushModelInstance)
    if status := status_of(response):
        raise PeerFault(f"The destination answered the request for commitment with 0x{status:04X}.")


def _reference(delivery: Delivery) -> Dataset:
    item = Dataset()
    put(item, "ReferencedSOPClassUID", delivery.object.sop_class_uid)
    put(item, "ReferencedSOPInstanceUID", delivery.object.sop_instance_uid)
    return item


def record_report(node: Node, destinations: Collection[str], report: Dataset) -> None:
    """A report counts only from the destination that was asked, and for the latest request."""
    kept, lost = (
        {text(item, "ReferencedSOPInstanceUID") for item in values(report, sequence)}
        for sequence in ("ReferencedSOPSequence", "FailedSOPSequence")
    )
    asked = select(Delivery).filter_by(transaction_uid=text(report, "TransactionUID"), state=DeliveryState.SENT)
    with node.write() as session:
        deliveries = session.scalars(asked.where(Delivery.destination.in_(destinations))).all()
        for delivery in deliveries:
            uid, study = delivery.object.sop_instance_uid, delivery.study
            facts: dict[str, Any] = {
                "destination": delivery.destination,
                "instance_uid": uid,
                "details": {"kind": delivery.kind},
            }
            if uid in lost:
                delivery.state, delivery.reason = DeliveryState.PENDING, "The destination didn't commit to keeping it."
                node.record(session, Action.DELIVERY_COMMIT, Outcome.REFUSED, study, reason=delivery.reason, **facts)
                if delivery.attempts >= MAX_SENDS:
                    delivery.state = DeliveryState.PARKED
                    node.record(session, Action.DELIVERY_PARK, Outcome.REFUSED, study, reason=delivery.reason, **facts)
            elif uid in kept:
                delivery.state, delivery.reason, delivery.delivered_at = DeliveryState.DELIVERED, None, now()
                node.record(session, Action.DELIVERY_COMMIT, study=study, **facts)
        if deliveries:
            study, queue = deliveries[0].study, jobs.delivery_queue(deliveries[0].destination)
            studies.follow_deliveries(session, study)
            if all(delivery.state != DeliveryState.SENT for delivery in deliveries):
                # Its job ends, or sends again what the archive may only have been slow to file.
                pause = node.settings.delivery.first_retry_seconds if lost else 0
                jobs.schedule(session, queue, study.id, study.priority, jobs.after(pause))
