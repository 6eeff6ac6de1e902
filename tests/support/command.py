"""The `sononode` command in this process, which spares each call the import of torch."""

import sys
from contextlib import redirect_stdout
from io import StringIO
from unittest.mock import patch

from ops.cli.main import main


def sononode(*arguments, fails=False):
    """What it printed, and then its error."""
    with patch.object(sys, "argv", ["sononode", *map(str, arguments)]), redirect_stdout(StringIO()) as printed:
        try:
            main()
        except SystemExit as ending:
            error = ending.code or ""
    assert bool(error) == fails, f"{printed.getvalue()}{error}"
    return f"{printed.getvalue()}{error}"
