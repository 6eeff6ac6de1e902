"""Everything that happened to one patient's data, and where it was sent."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Engine

from db.audit.actions import Action, Outcome
from db.audit.chain import Event
from db.audit.query import Query, stream


@dataclass
class Tally:
    """What some events have in common, how many there are of each kind, and when they began and ended."""

    names: tuple[str, ...]
    first: datetime
    last: datetime
    counts: Counter[str] = field(default_factory=Counter)

    @property
    def summary(self) -> str:
        return ", ".join(f"{kind}: {count}" for kind, count in self.counts.items())


@dataclass(frozen=True)
class PatientReport:
    NOTHING_RECEIVED = "Nothing was received under this patient ID. It must be exact, in case and leading zeros too."

    received: list[Tally]
    sent: list[Tally]
    people: list[Tally]
    deleted: list[Tally]
    events: list[Event]

    @property
    def sections(self) -> list[tuple[str, tuple[str, ...], list[Tally]]]:
        """Each part's heading, the headings of its tallies' names, and its tallies."""
        return [
            ("Received", ("Study", "Accession", "From"), self.received),
            ("Sent", ("Study", "Destination", "AE title", "Address"), self.sent),
            ("People", ("User",), self.people),
            ("Deleted", ("Study",), self.deleted),
        ]


def patient_report(engine: Engine, patient_id: str, through: int | None = None) -> PatientReport:
    found = list(stream(engine, Query(patient_id=patient_id), through=through))
    # An event that knew only the study or accession number is about this patient too. One that names another is not.
    # A search holds whatever was typed, so it ties no study to a patient.
    known = [event for event in found if event.action not in (Action.AUDIT_QUERY, Action.AUDIT_EXPORT)]
    studies = {None} | {event.study_uid for event in known}
    others = [Query(study_uid=uid) for uid in studies if uid]
    others += [Query(accession_number=number) for number in {event.accession_number for event in known} if number]
    unnamed = {
        event
        for query in others
        for event in stream(engine, query, through=through)
        if event.patient_id is None and event.study_uid in studies
    }
    found = sorted([*found, *unnamed])

    def done(action: Action) -> list[Event]:
        return [event for event in found if event.action == action and event.outcome == Outcome.SUCCESS]

    def delivery(event: Event) -> str:
        kind = str(event.facts.get("kind", "connection"))
        return kind if event.outcome == Outcome.SUCCESS else f"{kind} ({event.outcome})"

    # A failed attempt is listed too: the peer may have kept what it never acknowledged.
    attempts = [event for event in found if event.action == Action.DELIVERY_SEND]
    return PatientReport(
        received=_tally(
            [(event, "objects") for event in done(Action.OBJECT_RECEIVE)], "study_uid", "accession_number", "ae_title"
        ),
        sent=_tally(
            [(event, delivery(event)) for event in attempts], "study_uid", "destination", "ae_title", "address"
        ),
        people=_tally([(event, event.action) for event in found if event.actor], "actor"),
        deleted=_tally([(event, "deletion") for event in done(Action.STUDY_DELETE)], "study_uid"),
        events=found,
    )


def _tally(kinds: list[tuple[Event, str]], *columns: str) -> list[Tally]:
    tallies: dict[tuple[str, ...], Tally] = {}
    for event, kind in kinds:
        names = tuple(getattr(event, column) or "" for column in columns)
        tally = tallies.setdefault(names, Tally(names, event.time, event.time))
        tally.last = event.time
        tally.counts[kind] += 1
    return list(tallies.values())
