"""What a test needs from outside the project. Its absence skips the test, or fails it under CI."""

import os
from pathlib import Path

import pytest

from ops.bench.programs import Absent, find_program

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
    try:
        return find_program(name, package)
    except Absent as absent:
        missing(str(absent))
