"""`sononode bench`."""

import json
import signal
from enum import StrEnum
from typing import Annotated

import typer

from node.errors import NodeError
from ops.cli.options import ConfigFile, Data


class Name(StrEnum):
    """The modules of `ops.bench` that measure something."""

    MODELS = "models"
    GPU = "gpu"
    INTAKE = "intake"
    STUDY = "study"
    IMAGES = "images"
    WORKERS = "workers"
    ARCHIVE = "archive"
    PAGES = "pages"
    COMMANDS = "commands"
    RESULTS = "results"
    AUDIT = "audit"
    BROKER = "broker"


ON_REQUEST = (Name.AUDIT, Name.BROKER)
_NAMES = f"Any of {', '.join(Name)}. Default: all but {' and '.join(ON_REQUEST)}."


def bench(
    names: Annotated[list[Name] | None, typer.Argument(metavar="[NAME]...", help=_NAMES)] = None,
    data: Data = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with times in seconds.")] = False,
    quick: Annotated[bool, typer.Option("--quick", help="Tiny sizes, which only show that it works.")] = False,
    events: Annotated[int | None, typer.Option(min=100, help="For audit: the trail's length.")] = None,
    url: Annotated[str | None, typer.Option(help="For audit: an empty PostgreSQL database to fill.")] = None,
    config: ConfigFile = None,
) -> None:
    """Measure this machine: each figure beside its baseline and its target. Without --data, on phantoms.

    It runs nodes of its own on loopback, so a real node is never touched.
    """
    from node.config import load_settings
    from ops.bench.rows import table
    from ops.bench.run import Bench, machine, measure

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its servers are stopped and its files deleted
    shared, facts = Bench(load_settings(config), data, quick, events, url), machine()
    facts["frames"] = "image sets" if data else "phantoms"
    rows, faults = [], []
    for name in dict.fromkeys(names or (name for name in Name if name not in ON_REQUEST)):
        try:
            for row in measure(shared, name):
                rows.append(row)
                typer.echo(f"{name}: {'; '.join(filter(None, row.cells()[:3]))}", err=True)
        except NodeError as fault:
            faults.append(str(fault))
    if as_json:
        typer.echo(json.dumps({**facts, "rows": [row.fields() for row in rows]}, indent=1))
    elif rows:
        typer.echo(f"{table(rows)}\n\n{', '.join(f'{key}: {value}' for key, value in facts.items())}")
    if faults:
        raise NodeError("\n".join(faults))
