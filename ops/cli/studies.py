"""The commands that show studies and mend them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from node.errors import NodeError
from ops.cli.options import ConfigFile
from ops.cli.record import opened_record
from ops.cli.terminal import printable

if TYPE_CHECKING:
    from node.context import Node, Person

_HELP = "A Study Instance UID, an accession number, or a number from `sononode studies`."
Named = Annotated[str, typer.Argument(metavar="STUDY", help=_HELP)]
MaybeNamed = Annotated[str | None, typer.Argument(metavar="[STUDY]", help=_HELP)]
Where = Annotated[str | None, typer.Option("--destination", metavar="NAME", help="Only this destination.")]


def studies(
    study: MaybeNamed = None,
    state: Annotated[str | None, typer.Option(help="Such as parked, held, review or failed.")] = None,
    patient: Annotated[str | None, typer.Option(metavar="ID", help="Patient ID.")] = None,
    last: Annotated[int, typer.Option(min=1, max=100_000, metavar="N", help="How many of the newest.")] = 30,
    as_json: Annotated[bool, typer.Option("--json", help="Print one study a line, as JSON.")] = False,
    config: ConfigFile = None,
) -> None:
    """List the newest studies, or show one with each image and delivery."""
    from ops import studies as views

    with opened(config) as (node, by):
        found = views.show(node, by, study) if study else views.search(node, by, state, patient, last)
    lines = (json.dumps(each) for each in found) if as_json else views.lines(found)
    for line in lines:
        typer.echo(printable(line))


def retry(study: MaybeNamed = None, destination: Where = None, config: ConfigFile = None) -> None:
    """Send what is parked or waiting now: for one study, one destination, or all."""
    from node import mending
    from ops.studies import ids_of

    with opened(config) as (node, by):
        count = sum(mending.retry(node, by, each, destination) for each in (ids_of(node, study) if study else [None]))
    typer.echo(f"Queued {count} objects." if count else "Nothing is left to send.")


def resend(study: Named, destination: Where = None, config: ConfigFile = None) -> None:
    """Send a study's latest results again, under the same UIDs."""
    from node import mending
    from ops.studies import ids_of

    with opened(config) as (node, by):
        count = sum(mending.resend(node, by, each, destination) for each in ids_of(node, study))
    typer.echo(f"Queued {count} objects.")


def reprocess(study: Named, config: ConfigFile = None) -> None:
    """Analyse a study again. A new version is sent only if the result differs."""
    from node import mending
    from ops.studies import ids_of

    with opened(config) as (node, by):
        count = sum(mending.reprocess(node, by, each) for each in ids_of(node, study))
    typer.echo(f"Queued {count} images.")


def release(study: Named, config: ConfigFile = None) -> None:
    """Release a held study. Two patients under one UID get a report each."""
    from db.tables import StudyState
    from node import mending
    from ops.studies import ids_of

    with opened(config) as (node, by):
        for each in ids_of(node, study, StudyState.HELD):
            mending.release(node, by, each)
            typer.echo(f"Released study {each}.")


def fetch(
    study: Annotated[str, typer.Argument(metavar="STUDY", help="An accession number or a Study Instance UID.")],
    source: Annotated[str | None, typer.Option("--from", metavar="NAME", help="The destination that has it.")] = None,
    config: ConfigFile = None,
) -> None:
    """Have the PACS send a past study to the running node, which takes it after live ones."""
    from node.delivery import peers

    with opened(config) as (node, by):
        archives = [each for each in node.settings.destinations if not each.url and source in (None, each.name)]
        if len(archives) != 1:
            names = ", ".join(each.name for each in node.settings.destinations if not each.url) or "there is none"
            raise NodeError(f"Name the DICOM destination to fetch from with --from ({names}).")
        for uid, count in peers.fetch(node, archives[0], by, study.strip()).items():
            typer.echo(f"{archives[0].name} sent {count} objects of study {uid}.")


@contextmanager
def opened(config: Path | None) -> Iterator[tuple["Node", "Person"]]:
    from db.audit.actors import local_actor
    from node.context import Node, Person

    with opened_record(config) as (settings, database):
        yield Node(settings, database), Person(local_actor())
