"""`sononode labs`."""

from pathlib import Path
from typing import Annotated

import typer

from node.errors import NodeError
from ops.cli.options import ConfigFile
from ops.cli.studies import opened

labs = typer.Typer(help="Laboratory results, for a site's models that use them.", no_args_is_help=True)


@labs.command("import")
def import_labs(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="patient_id, test, value, unit, taken.")],
    config: ConfigFile = None,
) -> None:
    """Add the results in a CSV file. If any line is faulty, the lines are listed and nothing is added."""
    from node.labs.sheet import read_labs
    from node.labs.store import keep

    with opened(config) as (node, by):
        results = read_labs(file, node.settings.labs)
        keep(node, results, by, file.name)
    typer.echo(f"Added {len(results)} results of {len({lab.patient_id for lab in results})} patients.")


@labs.command()
def listen(config: ConfigFile = None) -> None:
    """Run the HL7 listener alone. `serve` runs it too, once labs.port is set."""
    from node.config import load_settings
    from ops.supervisor import supervise

    settings = load_settings(config)
    if not settings.labs.port:
        raise NodeError("Set labs.port, such as 2575, to receive HL7.")
    supervise(settings, ["labs"])
