"""The tables of the pages under docs/."""

import re

from tests.support.needs import ROOT


def rows(page, first_heading):
    """The rows, as lists of cells without backticks, of each table whose first column has that heading."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8").replace("`", "")
    found = []
    for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        heading, _, *body = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
        found += body * (heading[0] == first_heading)
    assert found, f"{page} has no table headed {first_heading}"
    return found
