"""Prometheus metrics. They are read from the database at each scrape, so one target covers every machine."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from db import jobs
from db.audit import forwarding
from db.base import now
from db.tables import Delivery, DeliveryState, Image, ImageState, Report, Study, StudyState
from node import health
from node.context import Node

# Studies that are done with grow without end, so counting them would slow every scrape.
_OPEN = (StudyState.RECEIVING, StudyState.HELD, StudyState.REVIEW, StudyState.DELIVERING, StudyState.PARKED)


def exposition(node: Node) -> bytes:
    registry = CollectorRegistry(auto_describe=False)
    registry.register(_Metrics(node))
    return generate_latest(registry)


class _Metrics(Collector):
    def __init__(self, node: Node) -> None:
        self.node = node

    def collect(self) -> Iterator[Metric]:
        folder = self.node.folder
        yield _gauge("disk_free_bytes", "Free space on the data folder's disk.", folder.free_bytes())
        yield _gauge("disk_reserve_bytes", "Images are refused below this much free space.", folder.min_free_bytes)
        try:
            with self.node.database.read() as session:
                recorded = [*self._work(session), *self._outboxes(session)]
        except SQLAlchemyError:
            recorded = []
        yield _gauge("database_up", "Whether the database answers.", bool(recorded))
        yield from recorded

    def _work(self, session: Session) -> Iterator[Metric]:
        for name, table in (("objects_received", Image), ("reports", Report)):
            total = session.scalar(select(func.max(table.id))) or 0
            yield CounterMetricFamily(f"sononode_{name}", f"The number of {name.replace('_', ' ')}.", total)
        yield _by("duty", "processes", "Running processes.", health.running(session))
        queues = [jobs.ANALYSE, jobs.REPORT, *(jobs.delivery_queue(d.name) for d in self.node.settings.destinations)]
        backlogs = {queue: jobs.Backlog(queue, 0, 0) for queue in queues} | {b.queue: b for b in jobs.backlogs(session)}
        yield _by("queue", "queue_jobs", "Jobs in the queue.", {q: each.jobs for q, each in backlogs.items()})
        waits = {queue: each.waited for queue, each in backlogs.items()}
        yield _by("queue", "queue_wait_seconds", "How long its oldest job has been due.", waits)
        states = session.execute(select(Study.state, func.count()).where(Study.state.in_(_OPEN)).group_by(Study.state))
        counts = {str(state): 0 for state in _OPEN} | dict(states.all())
        yield _by("state", "studies", "Studies that aren't finished.", counts)
        failed = select(func.count()).where(Study.state == StudyState.FAILED, Study.changed_at > jobs.after(-86_400))
        yield _gauge("studies_failed_last_day", "Studies that failed in the last day.", session.scalar(failed) or 0)
        recent = select(Image.state, func.count()).where(Image.received_at > jobs.after(-3600)).group_by(Image.state)
        counts = {str(state): 0 for state in ImageState} | dict(session.execute(recent).all())
        yield _by("state", "images_last_hour", "Objects received in the last hour.", counts)
        if syslog := self.node.settings.audit.syslog:
            waiting = forwarding.progress(session.connection(), syslog.address).waiting
            yield _gauge("audit_events_unforwarded", "Audit events that the repository has yet to get.", waiting)

    def _outboxes(self, session: Session) -> Iterator[Metric]:
        def tally(*states: DeliveryState) -> dict[str, tuple[int, datetime]]:
            rows = select(Delivery.destination, func.count(), func.min(Delivery.queued_at))
            found = session.execute(rows.where(Delivery.state.in_(states)).group_by(Delivery.destination))
            empty = {destination.name: (0, moment) for destination in self.node.settings.destinations}
            return empty | {name: (count, oldest) for name, count, oldest in found}

        moment = now()
        waiting, parked = tally(DeliveryState.PENDING, DeliveryState.SENT), tally(DeliveryState.PARKED)
        ages = {name: (moment - oldest).total_seconds() for name, (_, oldest) in waiting.items()}
        yield _by("destination", "outbox_age_seconds", "The age of the oldest object that waits to be sent.", ages)
        yield _by("destination", "outbox_objects", "Objects that wait.", {k: v[0] for k, v in waiting.items()})
        yield _by("destination", "parked_objects", "Objects that are parked.", {k: v[0] for k, v in parked.items()})


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"sononode_{name}", meaning, value)


def _by(label: str, name: str, meaning: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"sononode_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
