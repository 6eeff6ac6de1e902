"""`sononode demo`."""

from pathlib import Path
from typing import Annotated

import typer

from ops.cli.options import ConfigFile


def demo(
    folder: Annotated[Path | None, typer.Argument(help="Send these DICOM files instead of the phantom study.")] = None,
    keep: Annotated[bool, typer.Option("--keep", help="Leave it running, and print a console login.")] = False,
    config: ConfigFile = None,
) -> None:
    """Run a node and a small PACS on loopback, send a study, and print what comes back.

    Of a configuration it takes only the models, results and limits sections, so a real node is never touched.
    """
    from node.config import load_settings
    from ops.demo.run import run_demo

    run_demo(load_settings(config), folder, keep=keep)
