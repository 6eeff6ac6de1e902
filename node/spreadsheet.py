"""A CSV file as a spreadsheet saves it."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from node.errors import NodeError


@dataclass(frozen=True)
class Table:
    """`rows` are by line number. Their keys are the headings in lower case, with underscores for spaces."""

    delimiter: str
    rows: dict[int, dict[str, str]]
    ragged: list[int]
    """The lines that have more cells than there are headings. They aren't among `rows`."""


def read_table(path: Path, needed: tuple[str, ...]) -> Table:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True) or [""]
    except UnicodeDecodeError:
        raise NodeError(f"{path} isn't UTF-8: save it as 'CSV UTF-8'.") from None
    delimiter = max(",;\t", key=lines[0].count)
    reader = csv.reader(lines, delimiter=delimiter)
    headings = [re.sub("[ -]", "_", cell.strip().lower()) for cell in next(reader, [])]
    if wrong := [name for name in needed if name not in headings]:
        raise NodeError(f"{path} has no column '{wrong[0]}': its first line must name {', '.join(needed)}.")
    if twice := [name for name in headings if name and headings.count(name) > 1]:
        raise NodeError(f"{path} has two columns '{twice[0]}'.")
    table = Table(delimiter, {}, [])
    for row in reader:
        cells = [cell.strip() for cell in row]
        if any(cells[len(headings) :]):
            table.ragged.append(reader.line_num)
        elif any(cells):
            table.rows[reader.line_num] = dict(zip(headings, cells + [""] * len(headings), strict=False))
    return table
