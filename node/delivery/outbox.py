"""One study's waiting objects go to one destination. What fails is tried again later, or parked."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from datetime import timedelta
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from db import jobs, studies
from db.audit.actions import Action, Outcome
from db.base import now
from db.tables import Delivery, DeliveryState, Study
from node.config.peers import Destination
from node.context import Node
from node.delivery import commitment, dimse, web
from node.delivery.faults import PeerFault, Refusal, Unreachable
from node.logs import log

_OPEN = (DeliveryState.PENDING, DeliveryState.SENT)
_LONGEST_COMMITMENT_WAIT = timedelta(days=1)


def deliver(node: Node, claim: jobs.Claim, stopping: Callable[[], bool]) -> None:
    destination = node.settings.destination(jobs.destination_of(claim.queue))
    assert destination
    outbox = _Outbox(node, destination, claim.subject)
    fault = outbox.send(stopping) or outbox.ask_commitment()
    with node.write() as session:
        outbox.park_overdue(session)
        waiting = outbox.waiting(session, *_OPEN)
        if not waiting:
            jobs.finish(session, claim)
        elif fault:
            rules = node.settings.delivery
            pause = min(rules.first_retry_seconds * 2 ** min(claim.attempts - 1, 30), rules.longest_retry_seconds)
            jobs.postpone(session, claim, jobs.after(pause), counts=True)
            if isinstance(fault, Unreachable):
                jobs.pause(session, claim.queue, jobs.after(pause))
        else:
            jobs.postpone(session, claim, jobs.after(_patience(node, waiting)), counts=False)
        studies.follow_deliveries(session, study := session.get_one(Study, claim.subject))
    if fault:
        log.warning("Study %d waits for %s: %s", study.id, destination.name, fault)
    elif not waiting:
        log.info("Study %d has nothing more for %s, and is %s.", study.id, destination.name, study.state)


def _patience(node: Node, waiting: Sequence[Delivery]) -> float:
    """Seconds until the next turn. A new request for commitment voids the last, so a slow archive gets ever longer."""
    if any(delivery.state == DeliveryState.PENDING for delivery in waiting):
        return 0
    waited = min(now() - max(delivery.queued_at for delivery in waiting), _LONGEST_COMMITMENT_WAIT)
    return max(waited.total_seconds(), node.settings.delivery.commitment_seconds)


class _Outbox:
    def __init__(self, node: Node, destination: Destination, study_id: int) -> None:
        self.node, self.destination, self.study_id = node, destination, study_id

    def waiting(self, session: Session, *states: DeliveryState) -> list[Delivery]:
        # The study's few rows are sifted here, or SQLite might walk the whole backlog of the destination instead.
        rows = session.scalars(select(Delivery).filter_by(study_id=self.study_id).order_by(Delivery.id))
        return [row for row in rows if row.destination == self.destination.name and row.state in states]

    def send(self, stopping: Callable[[], bool]) -> PeerFault | None:
        """Returns a fault that may pass, if there was one."""
        with self.node.database.read() as session:
            # An object that the destination chokes on goes to the back, so that it holds up no other.
            pending = sorted(self.waiting(session, DeliveryState.PENDING), key=lambda delivery: delivery.attempts)
        if gone := [delivery for delivery in pending if not dimse.is_sendable(self.node.folder / delivery.object.path)]:
            self._record(gone, Refusal("Its file is gone from the data folder, or damaged."))
        pending, passing = [delivery for delivery in pending if delivery not in gone], None
        if not pending:
            return None
        try:
            with self._storing(pending) as store:
                while pending and not stopping():
                    if self._is_cancelled(delivery := pending.pop(0)):
                        continue
                    fault = _attempt(store, self.node, delivery)
                    self._record([delivery], fault)
                    if fault and not isinstance(fault, Refusal):
                        passing = fault
                        break
        except PeerFault as fault:
            # An unreachable destination was sent nothing, so one event does for the whole study.
            self._record(pending, fault, each=isinstance(fault, Refusal))
            return None if isinstance(fault, Refusal) else fault
        return passing

    def _is_cancelled(self, delivery: Delivery) -> bool:
        """A correction of the patient may come while the objects before it are going."""
        with self.node.database.read() as session:
            return session.scalar(select(Delivery.state).filter_by(id=delivery.id)) == DeliveryState.CANCELLED

    def _storing(self, deliveries: Sequence[Delivery]) -> AbstractContextManager[dimse.Store]:
        if self.destination.url:
            return web.storing(self.destination)
        paths = [self.node.folder / delivery.object.path for delivery in deliveries]
        return dimse.storing(self.node.settings, self.destination, paths)

    def _record(self, deliveries: Sequence[Delivery], fault: PeerFault | None, *, each: bool = True) -> None:
        with self.node.write() as session:
            for delivery in (session.get_one(Delivery, seen.id) for seen in deliveries):
                if each:
                    delivery.attempts += 1
                    self._audit(session, Action.DELIVERY_SEND, delivery, fault)
                if fault is None and self.destination.commitment:
                    if delivery.state != DeliveryState.CANCELLED:  # or a failed commitment would send it again
                        delivery.state, delivery.reason = DeliveryState.SENT, None
                elif fault is None:
                    delivery.state, delivery.reason, delivery.delivered_at = DeliveryState.DELIVERED, None, now()
                elif delivery.state == DeliveryState.PENDING:
                    self._fail(session, delivery, fault)
            if not each:
                self._audit(session, Action.DELIVERY_SEND, None, fault)

    def _fail(self, session: Session, delivery: Delivery, fault: PeerFault) -> None:
        delivery.reason = str(fault)
        if isinstance(fault, Refusal):
            delivery.state = DeliveryState.PARKED
            self._audit(session, Action.DELIVERY_PARK, delivery, fault)
            log.warning("Study %d has an object parked for %s: %s", self.study_id, self.destination.name, fault)

    def ask_commitment(self) -> PeerFault | None:
        with self.node.database.read() as session:
            sent = self.waiting(session, DeliveryState.SENT)
        if sent and not self.destination.commitment:  # it has been switched off since
            with self.node.write() as session:
                for delivery in self.waiting(session, DeliveryState.SENT):
                    delivery.state, delivery.reason, delivery.delivered_at = DeliveryState.DELIVERED, None, now()
        elif sent:
            try:
                commitment.request(self.node, self.destination, sent)
            except PeerFault as fault:
                with self.node.write() as session:
                    self._audit(session, Action.DELIVERY_COMMIT, None, fault)
                    for delivery in self.waiting(session, DeliveryState.SENT):
                        self._fail(session, delivery, fault)
                return fault
        return None

    def park_overdue(self, session: Session) -> None:
        days = self.node.settings.delivery.retry_days
        for delivery in self.waiting(session, *_OPEN):
            troubled = delivery.reason or delivery.state == DeliveryState.SENT
            if troubled and now() - delivery.queued_at > timedelta(days=days):
                cause = delivery.reason or "The destination never reported commitment."
                self._fail(session, delivery, Refusal(f"Given up after {days:g} days. {cause}"))

    def _audit(self, session: Session, action: Action, delivery: Delivery | None, fault: PeerFault | None) -> None:
        outcome = Outcome.REFUSED if isinstance(fault, Refusal) else Outcome.FAILURE if fault else Outcome.SUCCESS
        facts: dict[str, Any] = {"reason": fault and str(fault), **self.destination.audited}
        if delivery:
            facts |= {"instance_uid": delivery.object.sop_instance_uid, "details": {"kind": delivery.kind}}
        self.node.record(session, action, outcome, session.get_one(Study, self.study_id), **facts)


def _attempt(store: dimse.Store, node: Node, delivery: Delivery) -> PeerFault | None:
    try:
        store(node.folder / delivery.object.path)
    except PeerFault as fault:
        return fault
    return None
