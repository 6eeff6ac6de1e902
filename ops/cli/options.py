"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ConfigFile = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="The configuration file (TOML).")]
Data = Annotated[Path | None, typer.Option(exists=True, file_okay=False, help="The folder of the public image sets.")]
