"""`sononode init`, `check` and `route`: writing a configuration and trying it."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from node.errors import NodeError
from ops.cli.options import ConfigFile


def init(config: ConfigFile = None) -> None:
    """Write a commented configuration, to sononode.toml unless --config names another file."""
    path = config or Path("sononode.toml")
    if path.exists():
        raise NodeError(f"{path} exists already: edit it, or name another file with --config.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)  # it may come to hold passwords
    path.write_bytes((files("ops") / "sononode.toml").read_bytes())
    typer.echo(f"Wrote {path}. Add your senders and destinations to it, then run `sononode check`.")


def check(config: ConfigFile = None) -> None:
    """Test the configuration, disk, database, broker, models and each destination, and say what to fix."""
    from node.config.load import find_file, load_settings
    from ops.check import run_checks

    settings, failures = load_settings(config), 0
    typer.echo(f"ok    {'configuration':<14} {find_file(config) or 'No file, so the defaults hold.'}")
    for outcome in run_checks(settings):
        typer.echo(f"{'ok' if outcome.passed else 'FAIL':<5} {outcome.name:<14} {outcome.message}")
        failures += not outcome.passed
    if failures:
        raise NodeError(f"{failures} of the checks failed: see FAIL above.")


def route(
    file: Annotated[Path, typer.Argument(help="A DICOM file.")],
    calling_ae: Annotated[str, typer.Option(metavar="AE", help="The sender's AE title.")] = "",
    called_ae: Annotated[str, typer.Option(metavar="AE", help="The title that it calls. Default: the node's.")] = "",
    config: ConfigFile = None,
) -> None:
    """Say which route a file takes, and why."""
    from node import routing
    from node.config import load_settings
    from node.images.header import read_header

    settings, header = load_settings(config), read_header(file, routing.ATTRIBUTES.values())
    facts = routing.facts_of(header, calling_ae, called_ae or settings.dicom.ae_title)
    for verdict in routing.explain(settings, facts):
        typer.echo(f"{'TAKEN' if verdict.taken else 'no':<6} {verdict.route.name}: {verdict.why}")
    if (taken := routing.choose(settings, facts)) is None:
        typer.echo("No route matches: the file would be kept, and neither analysed nor sent on.")
        return
    for name, value in {
        "Models": "all" if taken.models is None else ", ".join(taken.models),
        "Results to": ", ".join(each.name for each in routing.destinations(settings, [taken]) if taken.models != ()),
        "Originals to": ", ".join(taken.forward),
        "Priority": str(taken.priority),
        "Quiet period": f"{routing.quiet_seconds(settings, taken):g} s",
        "Review first": "yes" if taken.review else "no",
    }.items():
        typer.echo(f"{name + ':':<14}{value or 'none'}")
