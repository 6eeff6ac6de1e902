"""`sononode models`."""

from pathlib import Path
from typing import Annotated

import typer

from ops.cli.options import ConfigFile
from ops.cli.studies import opened

models = typer.Typer(help="List the models, add a site's own, switch them on and go back.", no_args_is_help=True)

_TAKEN_UP = "A running node takes this up with its next image."


@models.command("list")
def list_models(config: ConfigFile = None) -> None:
    """Show every bundle, and which are in use."""
    from node.config import load_settings
    from ops.bundles import listing

    typer.echo(f"{'MODEL':<21}{'ID':<30}{'VERSION':<15}STATE")
    for each in sorted(listing(load_settings(config).data_dir), key=lambda each: each.name):
        typer.echo(f"{each.name:<21}{each.id:<30}{each.version:<15}{each.state}")


@models.command()
def add(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="A bundle, or a folder of bundles.")],
    config: ConfigFile = None,
) -> None:
    """Check bundles and copy them into the data folder. They stay off until `models use`."""
    from ops import bundles

    with opened(config) as (node, by):
        ids = bundles.add(node, by, folder)
    typer.echo(f"Added. Switch on with: sononode models use {' '.join(ids)}")


@models.command()
def use(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="From `sononode models list`.")],
    config: ConfigFile = None,
) -> None:
    """Switch bundles on, each in place of its namesake. Each must have been evaluated on a test split."""
    from ops import bundles

    with opened(config) as (node, by):
        bundles.use(node, by, ids)
    typer.echo(f"Switched on. {_TAKEN_UP}")


@models.command()
def back(
    name: Annotated[str, typer.Argument(metavar="MODEL")],
    shipped: Annotated[bool, typer.Option("--shipped", help="Undo all its switches.")] = False,
    config: ConfigFile = None,
) -> None:
    """Undo a model's last switch. A model that doesn't ship ends up off."""
    from node.bundles import in_use
    from ops import bundles

    with opened(config) as (node, by):
        bundles.go_back(node, by, name, to_shipped=shipped)
        now = in_use(node.settings.data_dir).get(name)
    typer.echo(f"{name} is now {now.name if now else 'as shipped'}. {_TAKEN_UP}")
