"""Reading the trail."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from datetime import datetime, tzinfo
from difflib import get_close_matches
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, Select, func, or_, select

from db.audit.actions import Action, Outcome
from db.audit.chain import Event, microseconds
from db.audit.tables import REPORTS, UNSUCCESSFUL, events
from db.audit.times import read_period
from db.audit.trail import storable
from db.errors import RecordError

BATCH = 2000
KINDS = ("sr", "seg", "key_image", "original")
_NARROW = ("study_uid", "accession_number", "patient_id")


@dataclass(frozen=True)
class Query:
    """Every field that is set must match. `since` is included and `until` is not.

    `action` is one action or a family such as `delivery`. `model` is a name, a version, `name@version`, or the start
    of the weights' hash. `kind` is that of an object that was made or sent, such as `sr`.
    """

    study_uid: str | None = None
    accession_number: str | None = None
    patient_id: str | None = None
    instance_uid: str | None = None
    actor: str | None = None
    ae_title: str | None = None
    destination: str | None = None
    action: str | None = None
    outcome: Outcome | None = None
    model: str | None = None
    kind: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    def __post_init__(self) -> None:
        if self.action is not None:
            actions_named(self.action)
        if self.since and self.until and self.since >= self.until:
            raise RecordError("The period ends before it starts: swap the two dates.")

    def as_audited(self, **more: object) -> dict[str, Any]:
        """Arguments for `Trail.record`, so that asking about a patient shows in that patient's own report."""
        asked = {name: storable(value) for name, value in (asdict(self) | more).items() if value is not None}
        return {**{name: asked.pop(name, None) for name in _NARROW}, "details": asked}


FIELDS = tuple(Query.__annotations__)


def read_query(typed: Mapping[str, str | None], zone: tzinfo | None = None) -> Query:
    """A query from its fields as a person typed them. None leaves a field out."""
    fields: dict[str, Any] = {name: text.strip() for name, text in typed.items() if text is not None}
    if blank := [name for name, text in fields.items() if not text]:
        raise RecordError(f"The {blank[0].replace('_', ' ')} to look for is empty: give one, or leave it out.")
    if ":" not in fields.get("actor", ":"):
        fields["actor"] = fields["actor"].lower()  # as a console user's name always is
    if outcome := fields.get("outcome"):
        if outcome.lower() not in list(Outcome):
            raise RecordError(f"There is no outcome {outcome!r}: give one of {', '.join(Outcome)}.")
        fields["outcome"] = Outcome(outcome.lower())
    if kind := fields.get("kind"):
        fields["kind"] = kind.lower().replace(" ", "_").replace("-", "_")
        if fields["kind"] not in KINDS:
            raise RecordError(f"There is no kind of object {kind!r}: give one of {', '.join(KINDS)}.")
    for name, end in (("since", 0), ("until", 1)):  # "until 4 March" includes that day
        if name in fields:
            fields[name] = read_period(fields[name], zone)[end]
    return Query(**fields)


def actions_named(name: str) -> list[str]:
    name = name.strip().lower()
    if found := [action.value for action in Action if name in (action, action.partition(".")[0])]:
        return found
    (nearest,) = get_close_matches(name, [action.value for action in Action], n=1, cutoff=0)
    raise RecordError(f"There is no action {name!r}: did you mean {nearest}?")


def latest(connection: Connection, action: Action) -> Event | None:
    found = page(connection, Query(action=action), limit=1)
    return found[0] if found else None


def last_kept(connection: Connection, number: int, time_us: int) -> int:
    """The last event that is left of those up to a known one: whatever was written after a loss is younger than it."""
    kept = select(events.c.id).where(events.c.id <= number, events.c.time_us + 0 <= time_us)
    return connection.scalar(kept.order_by(events.c.id.desc()).limit(1)) or 0


def length(connection: Connection) -> int:
    """The newest event's number."""
    return connection.scalar(select(func.max(events.c.id))) or 0


def page(connection: Connection, query: Query, *, limit: int, before: int | None = None) -> list[Event]:
    """The newest matches first."""
    statement = _matching(connection, query, None if before is None else before - 1)
    return [Event._make(row) for row in connection.execute(statement.order_by(events.c.id.desc()).limit(limit))]


def stream(engine: Engine, query: Query, *, after: int | None = None, through: int | None = None) -> Iterator[Event]:
    """Every match, oldest first, in constant memory. No transaction stays open while a slow reader takes its time."""
    with engine.connect() as connection:
        statement = _matching(connection, query, through).order_by(events.c.id).limit(BATCH)
    while True:
        with engine.connect() as connection:
            rows = connection.execute(statement if after is None else statement.where(events.c.id > after)).all()
        yield from map(Event._make, rows)
        if len(rows) < BATCH:
            return
        after = rows[-1].id


def _matching(connection: Connection, query: Query, through: int | None) -> Select[Any]:
    # Only the narrowest field may use its index: with no statistics, SQLite would as soon walk every event of an
    # action as the few of a patient. Joining '' to a column hides its index.
    wanted = {
        name: [storable(value) or ""]
        for name in (*_NARROW, "actor", "ae_title", "action", "instance_uid", "destination")
        if (value := getattr(query, name)) is not None
    }
    if query.action is not None:
        wanted["action"] = actions_named(query.action)
    narrow = not wanted.keys().isdisjoint(_NARROW)
    by_outcome = query.outcome not in (None, Outcome.SUCCESS) and not narrow
    kind = query.kind and query.kind.lower()
    by_report = wanted.get("action") == [Action.RESULT_CREATE] and kind == "sr" and not narrow
    conditions: list[Any] = [
        (events.c[name].concat("") if position or by_outcome or by_report else events.c[name]).in_(values)
        for position, (name, values) in enumerate(wanted.items())
    ]
    if query.outcome is not None:
        conditions.append(events.c.outcome == query.outcome.value)
    if by_outcome:
        conditions.append(UNSUCCESSFUL)
    if query.model is not None:
        conditions.append(_made_by(query.model))
    if by_report:
        conditions.append(REPORTS)
    elif kind is not None:
        conditions.append(events.c.details.contains(f'"kind":{json.dumps(kind)}', autoescape=True))
    if period := _within(events.c.time_us, query):
        conditions += _within(events.c.time_us + 0, query)
        if not narrow:
            # Clocks can step back, so times only bound the event numbers and are still checked row by row.
            number = events.c.id + 0
            first, last = connection.execute(select(func.min(number), func.max(number)).where(*period)).one()
            conditions.append(events.c.id >= (first or 1))
            through = (last or 0) if through is None else min(last or 0, through)
    if through is not None:
        conditions.append(events.c.id <= through)
    return select(events).where(*conditions)


def _within(time_us: ColumnElement[int], query: Query) -> list[ColumnElement[bool]]:
    since = [time_us >= microseconds(query.since)] if query.since else []
    return since + ([time_us < microseconds(query.until)] if query.until else [])


def _made_by(model: str) -> ColumnElement[bool]:
    model = "@".join((storable(model) or "").split())
    forms = [f", {model}@", f", {model}#", f"@{model}#", *([f"#{model}"] if len(model) >= 8 else [])]
    return or_(*((", " + events.c.models).contains(form, autoescape=True) for form in forms))
