"""Events as CSV and JSON Lines."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from enum import StrEnum
from functools import lru_cache
from itertools import islice

from db.audit.chain import Event

COLUMNS = ("id", "time", *Event._fields[2:])
_CHUNK = 500
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_ALTERED_BY_SPREADSHEETS = re.compile(
    r"[=+\-@\t\r\n\uff1d\uff0b\uff0d\uff20']"  # a formula; or the mark itself, so that removing one is always right
    r"|(?:0\d+|\d{12,}|\d+(?:\.\d+)?e[+-]?\d+|\d+[.,]\d+|[$(]?[\d.,]+[%)]"  # a number
    r"|\d{1,4}(?:[-/.,: ]\d{1,4}){1,2}"  # a date or time
    rf"|\d+[-/ ]?{_MONTH}(?:[-/ ]?\d+)?|{_MONTH}[-/ ]?\d+|true|false)\Z",
    re.IGNORECASE,
)
# Where the list separator is a semicolon, a spreadsheet ignores our quotes and starts a cell at each ; and line break.
_INNER_FORMULA = re.compile(r"""(?<=[;\r\n])(?=[\t "]*[=+\-@\uff1d\uff0b\uff0d\uff20'])""")


class Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"


def export(events: Iterable[Event], form: Format, zone: tzinfo | None = None) -> Iterator[bytes]:
    """The file, in UTF-8, a few hundred events at a time."""
    events = iter(events)
    if form == Format.CSV:
        yield _csv([COLUMNS]).encode("utf-8-sig")  # without the mark, Excel garbles names
    while chunk := list(islice(events, _CHUNK)):
        if form == Format.CSV:
            yield _csv((event.id, _time(event, zone), *map(as_text, event[2:])) for event in chunk).encode()
        else:
            yield "".join(json_line(event, zone) + "\n" for event in chunk).encode()


def json_line(event: Event, zone: tzinfo | None = None) -> str:
    return json.dumps(dict(zip(COLUMNS, (event.id, _time(event, zone), *event[2:]), strict=True), details=event.facts))


@lru_cache(4096)  # most cells repeat those of the rows before
def as_text(value: str | None) -> str | None:
    """A leading apostrophe keeps a spreadsheet from running a cell, or from turning 00123 into 123."""
    return value and "'" * bool(_ALTERED_BY_SPREADSHEETS.match(value)) + _INNER_FORMULA.sub("'", value)


def _time(event: Event, zone: tzinfo | None) -> str:
    return event.time.astimezone(zone).isoformat(timespec="microseconds")


def _csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()
