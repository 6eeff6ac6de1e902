"""What a test needs from outside the project. Its absence skips the test, or fails it under CI."""

import os
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def missing(why):
    if os.environ.get("CI") == "true":
        pytest.fail(why)
    pytest.skip(why)


def real_data(name=""):
    """A folder of the real ultrasound data."""
    folder = Path(os.environ.get("SONONODE_TEST_DATA", ROOT.parent / "shared" / "data")) / name
    if not folder.exists():
        missing("the real ultrasound data is absent: set SONONODE_TEST_DATA to its folder")
    return folder


def program(name, package):
    """A system program. The environment's own scripts are passed over: pynetdicom names some as DCMTK does."""
    folders = [*os.get_exec_path(), "/usr/sbin", *sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")))]
    own = Path(sys.prefix, "bin")
    path = shutil.which(name, path=os.pathsep.join(folder for folder in folders if Path(folder) != own))
    if path is None:
        missing(f"{name} is absent: install Debian's {package}")
    return path
