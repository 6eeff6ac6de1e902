"""The entry point: it lists the commands and turns faults that a user can mend into one sentence."""

import sys
from collections.abc import Callable

import typer

from db.errors import RecordError
from models.errors import ModelError
from node.errors import NodeError
from ops.cli.analyze import analyze
from ops.cli.audit import audit
from ops.cli.bench import bench
from ops.cli.bundles import models
from ops.cli.demo import demo
from ops.cli.labs import labs
from ops.cli.serve import console, listen, serve, worker
from ops.cli.setup import check, init, route
from ops.cli.studies import fetch, release, reprocess, resend, retry, studies
from ops.cli.training import evaluate, train
from ops.cli.users import users

app = typer.Typer(
    help="A DICOM node that measures abdominal ultrasound. Not a certified medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # its tracebacks would print local variables, and so patients' names
)
app.command()(demo)
app.command()(analyze)
command: Callable[..., None]
for command in (init, check, route, serve, listen, worker, console):
    app.command(rich_help_panel="Running a node")(command)
for command in (studies, retry, resend, reprocess, release, fetch):
    app.command(rich_help_panel="Studies")(command)
app.command()(train)
app.command()(evaluate)
app.command()(bench)
app.add_typer(models, name="models")
app.add_typer(labs, name="labs")
app.add_typer(audit, name="audit")
app.add_typer(users, name="users")


def main() -> None:
    try:
        app()
    except (ModelError, NodeError, RecordError) as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        named = error.filename and error.strerror
        sys.exit(f"Error: {error.filename} can't be used ({error.strerror})." if named else f"Error: {error}")
