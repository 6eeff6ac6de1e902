import csv
import io
import json
import re
from datetime import UTC
from itertools import islice, repeat

import pytest

from db.audit.chain import Event
from db.audit.export import Format, as_text, export

EVENT = Event(1, 0, "study.view", "success", *[None] * 11, "host", "key", "mac")
AWKWARD = EVENT._replace(patient_id="=1+1", reason='Müller, "山田"\nnext', details='{"n":1}')


def test_csv_reads_back_and_runs_nothing():
    (row,) = csv.DictReader(io.StringIO(b"".join(export([AWKWARD], Format.CSV, UTC)).decode("utf-8-sig"), newline=""))
    assert (row["patient_id"], row["reason"]) == ("'=1+1", AWKWARD.reason)
    assert row["time"] == "1970-01-01T00:00:00.000000+00:00"


@pytest.mark.parametrize("value", ["x;=1+1;", 'x;"=1+1', "x\n@A1", "x; -1;'y"])
def test_csv_runs_nothing_where_cells_end_at_semicolons(value):
    text = b"".join(export([EVENT._replace(patient_id=value)], Format.CSV)).decode("utf-8-sig")
    cells = [cell for row in csv.reader(io.StringIO(text, newline=""), delimiter=";") for cell in row]
    assert len(cells) > 2 and not any(cell.lstrip(' "').startswith(tuple("=+-@")) for cell in cells)
    assert re.sub("""(^|[;\r\n])'""", r"\1", as_text(value)) == value


def test_json_lines_keep_every_value_as_it_is():
    (line,) = b"".join(export([AWKWARD], Format.JSONL)).splitlines()
    row = json.loads(line)
    assert (row["patient_id"], row["reason"], row["details"]) == ("=1+1", AWKWARD.reason, {"n": 1})


@pytest.mark.parametrize(
    "value", ["=A1", "+1", "-1", "@x", "\t=1", "'a", "007", "1" * 16, "12E3", "3-4", "MAR1", "1.10"]
)
def test_what_a_spreadsheet_would_alter_is_marked_as_text(value):
    assert as_text(value) == f"'{value}"


@pytest.mark.parametrize("value", ["12345", "P007", "2.25.123456789", "1.2.840.10008", "127.0.0.1", "os:root", None])
def test_other_values_are_left_alone(value):
    assert as_text(value) == value


@pytest.mark.parametrize("form", Format)
def test_an_export_starts_before_its_events_end(form):
    assert all(islice(export(repeat(EVENT), form), 3))
