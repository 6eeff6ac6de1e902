"""`sononode audit`. Each command that reads the trail first writes to it that it does."""

import gc
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from db.audit.actions import Action
from db.audit.actors import local_actor
from db.audit.chain import Event
from db.audit.export import Format, export, json_line
from db.audit.times import show_time, zone_named
from db.errors import RecordError
from ops.cli.options import ConfigFile
from ops.cli.record import opened_record
from ops.cli.terminal import printable

if TYPE_CHECKING:
    from db.audit.query import Query
    from db.database import Database

audit = typer.Typer(help="Search, export and verify the audit trail.", no_args_is_help=True)

Patient = Annotated[str | None, typer.Option("--patient", "--patient-id", metavar="ID", help="Patient ID.")]
Accession = Annotated[str | None, typer.Option("--accession", metavar="NUMBER", help="Accession number.")]
Study = Annotated[str | None, typer.Option("--study", metavar="UID", help="Study Instance UID.")]
Instance = Annotated[str | None, typer.Option("--instance", metavar="UID", help="SOP Instance UID.")]
AeTitle = Annotated[str | None, typer.Option("--ae-title", metavar="AE", help="The peer's AE title.")]
Destination = Annotated[str | None, typer.Option("--destination", metavar="NAME", help="A destination's name.")]
User = Annotated[str | None, typer.Option("--user", metavar="NAME", help="A console user, or os:NAME for commands.")]
Did = Annotated[str | None, typer.Option("--action", metavar="ACTION", help="Such as study.view, or study for all.")]
Ended = Annotated[str | None, typer.Option("--outcome", metavar="OUTCOME", help="success, failure or refused.")]
MODEL_HELP = "NAME@VERSION, a name, a version, or the first 8 or more digits of the weights' hash."
Model = Annotated[str | None, typer.Option("--model", metavar="MODEL", help=MODEL_HELP)]
Kind = Annotated[str | None, typer.Option("--kind", metavar="KIND", help="sr, seg, key_image or original.")]
Since = Annotated[str | None, typer.Option("--since", metavar="WHEN", help="Such as 2026-03-04, yesterday or 7d.")]
Until = Annotated[str | None, typer.Option("--until", metavar="WHEN", help="A day includes its last moment.")]
Zone = Annotated[str | None, typer.Option("--timezone", metavar="ZONE", help="Such as UTC. Default: this machine's.")]
Json = Annotated[bool, typer.Option("--json", help="Print one event a line, as JSON.")]

_SHOWN = Event._fields[Event._fields.index("actor") : Event._fields.index("host")]


@audit.callback()
def _start(context: typer.Context) -> None:
    gc.disable()  # until the database is open: looking for garbage among the imports takes an eighth of the time
    context.call_on_close(gc.enable)


@audit.command()
def query(
    context: typer.Context,
    patient_id: Patient = None,
    accession_number: Accession = None,
    study_uid: Study = None,
    instance_uid: Instance = None,
    ae_title: AeTitle = None,
    destination: Destination = None,
    actor: User = None,
    action: Did = None,
    outcome: Ended = None,
    model: Model = None,
    kind: Kind = None,
    since: Since = None,
    until: Until = None,
    last: Annotated[int | None, typer.Option(min=1, max=100_000, metavar="N", help="Only the newest N.")] = None,
    timezone: Zone = None,
    as_json: Json = False,
    config: ConfigFile = None,
) -> None:
    """Print the events that match every option, oldest first."""
    from db.audit.query import page, stream

    zone = zone_named(timezone)
    asked = _asked(context, zone)
    with _opened(config) as database:
        through = _record(database, Action.AUDIT_QUERY, **asked.as_audited())
        if last is None:
            _print(stream(database.engine, asked, through=through), zone, as_json)
        else:
            with database.engine.connect() as connection:
                newest = page(connection, asked, limit=last, before=through + 1)
            _print(reversed(newest), zone, as_json)


@audit.command("export")
def export_events(
    context: typer.Context,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A new file. Default: standard output.")] = None,
    form: Annotated[
        Format | None, typer.Option("--format", case_sensitive=False, help="Default: by the file's ending, or csv.")
    ] = None,
    patient_id: Patient = None,
    accession_number: Accession = None,
    study_uid: Study = None,
    instance_uid: Instance = None,
    ae_title: AeTitle = None,
    destination: Destination = None,
    actor: User = None,
    action: Did = None,
    outcome: Ended = None,
    model: Model = None,
    kind: Kind = None,
    since: Since = None,
    until: Until = None,
    timezone: Zone = None,
    config: ConfigFile = None,
) -> None:
    """Write the events that match every option as CSV or JSON Lines."""
    from db.audit.query import stream

    zone = zone_named(timezone)
    asked = _asked(context, zone)
    form = form or (Format.JSONL if out and out.suffix.lower() in (".jsonl", ".ndjson", ".json") else Format.CSV)
    if out and out.exists():
        raise RecordError(f"{out} exists already, and an export overwrites nothing: give another name.")
    with _opened(config) as database:
        through = _record(database, Action.AUDIT_EXPORT, **asked.as_audited(format=form, file=out and out.absolute()))
        chunks = export(stream(database.engine, asked, through=through), form, zone)
        if out is None:
            sys.stdout.buffer.writelines(chunks)
            return
        with open(out, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            try:
                file.writelines(chunks)
                file.flush()
            except BaseException:
                out.unlink()  # half an export would pass for a whole one
                raise
    typer.echo(f"Wrote {out}.", err=True)


@audit.command()
def patient(
    context: typer.Context,
    patient_id: Annotated[str, typer.Argument(metavar="PATIENT_ID")],
    timezone: Zone = None,
    as_json: Json = False,
    config: ConfigFile = None,
) -> None:
    """Everything that happened to a patient's data, and where it was sent."""
    from db.audit.reports import patient_report

    zone = zone_named(timezone)
    asked = _asked(context, zone)
    with _opened(config) as database:
        through = _record(database, Action.AUDIT_QUERY, **asked.as_audited(report="patient"))
        report = patient_report(database.engine, patient_id, through)
    if not report.received:
        typer.echo(report.NOTHING_RECEIVED, err=True)
    if not report.events:
        return
    if not as_json:
        for heading, columns, tallies in report.sections:
            print(heading if tallies else f"{heading}: none")
            for tally in tallies:
                names = "  ".join(
                    f"{column}: {name}" for column, name in zip(columns, tally.names, strict=True) if name
                )
                period = f"{show_time(tally.first, zone)} to {show_time(tally.last, zone)}"
                print(f"  {printable(names)}\n    {printable(tally.summary)}; {period}")
        print("Events")
    _print(report.events, zone, as_json)


@audit.command()
def reports(
    context: typer.Context,
    model: Annotated[str, typer.Argument(metavar="MODEL", help=MODEL_HELP)],
    since: Since = None,
    until: Until = None,
    timezone: Zone = None,
    as_json: Json = False,
    config: ConfigFile = None,
) -> None:
    """Every report that a model, or one version of it, had a part in."""
    from db.audit.query import stream

    zone = zone_named(timezone)
    asked = _asked(context, zone, action=Action.RESULT_CREATE, outcome="success", kind="sr")
    with _opened(config) as database:
        through = _record(database, Action.AUDIT_QUERY, **asked.as_audited(report="model"))
        _print(stream(database.engine, asked, through=through), zone, as_json)


@audit.command("verify")
def verify_trail(timezone: Zone = None, config: ConfigFile = None) -> None:
    """Check every event against the keys and the checkpoints. Exits with 1 if the trail is damaged."""
    from rich.console import Console
    from rich.progress import Progress

    from db.audit.query import length
    from db.audit.verify import verify

    zone = zone_named(timezone)
    with _opened(config) as database:
        with database.engine.connect() as connection:
            total = length(connection)
        with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
            task = bar.add_task("Verifying", total=total)
            verdict = verify(database.engine, database.trail, lambda done: bar.update(task, completed=done))
        anchoring = verdict.anchoring
        gaps = (gap.sentence(zone) for gap in anchoring.gaps)
        for line in filter(None, (*verdict.sentences, anchoring.sentence(zone), anchoring.warning, *gaps)):
            print(printable(line))
        _record(database, Action.AUDIT_VERIFY, **verdict.as_audited())
    raise typer.Exit(verdict.damage is not None)


@audit.command()
def acknowledge_restore(
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why the database was restored, and from which backup.")],
    config: ConfigFile = None,
) -> None:
    """After a restore from backup, sign that the lost events are a known gap."""
    from db.audit.verify import describe_restore

    if not reason.strip():
        raise RecordError("The reason is empty: say why the database was restored.")
    with _opened(config) as database:
        gap = describe_restore(database.engine, database.trail)
        _record(database, Action.AUDIT_RESTORE, reason=reason, details=gap)
    print(f"Events {gap['first']} to {gap['last']}, as numbered before the restore, now show as a known gap.")


@audit.command()
def rotate_key(config: ConfigFile = None) -> None:
    """Sign with a new key from now on. The old ones stay in the file, to verify what they signed."""
    with _opened(config) as database:
        _record(database, Action.AUDIT_ROTATE)
    print(f"The last key in {database.trail.keys.path} signs from now on. Back that file up: every host needs it.")


@contextmanager
def _opened(config: Path | None) -> Iterator["Database"]:
    from sqlalchemy.exc import DBAPIError

    with opened_record(config) as (_, database):
        gc.freeze()  # or a quarter of a short command's time goes on collecting SQLAlchemy's classes at the exit
        gc.enable()
        try:
            yield database
        except DBAPIError as error:
            raise RecordError(f"The audit trail can't be used ({str(error.orig).splitlines()[0][:60]}).") from error


def _asked(context: typer.Context, zone: tzinfo | None, **fixed: str) -> "Query":
    """The query in a command's parameters, which have the names of its fields."""
    from db.audit.query import FIELDS, read_query

    return read_query({name: context.params.get(name) for name in FIELDS} | fixed, zone)


def _record(database: "Database", action: Action, **facts: Any) -> int:
    """Returns the number of the last event before this one."""
    from db.audit.query import length

    with database.write() as session:
        through = length(session.connection())
        database.trail.record(session, action, actor=local_actor(), **facts)
    database.trail.checkpoint(database.engine)
    return through


def _print(events: Iterable[Event], zone: tzinfo | None, as_json: bool) -> None:
    event = None
    for event in events:
        print(json_line(event, zone) if as_json else _line(event, zone))
    if event is None and not as_json:
        typer.echo("No event matches. Names and IDs must be exact, in case and leading zeros too.", err=True)


def _line(event: Event, zone: tzinfo | None) -> str:
    facts = "  ".join(f"{name}={value}" for name in _SHOWN if (value := getattr(event, name)))
    return printable(f"{event.id:>7}  {show_time(event.time, zone)}  {event.action:<17}  {event.outcome:<7}  {facts}")
