"""Laboratory results from a CSV file, one a line."""

import re
from datetime import datetime
from pathlib import Path

from db.base import now
from db.labs import Lab
from node.config.labs import LabSettings
from node.errors import NodeError
from node.labs.values import LabFault, named_test, read_value
from node.spreadsheet import read_table

COLUMNS = ("patient_id", "test", "value", "unit", "taken")
MOST_LISTED = 50


def read_labs(path: Path, settings: LabSettings) -> list[Lab]:
    """All of them, or an error that lists the faulty lines."""
    table, labs = read_table(path, COLUMNS), dict[object, Lab]()
    faults = dict.fromkeys(table.ragged, "It has more cells than there are columns: is there a comma in a number?")
    for line, row in table.rows.items():
        try:
            lab = _lab(row, settings, thousands="," if table.delimiter == "," else ".,")
            first = labs.setdefault((lab.patient_id, lab.issuer, lab.test, lab.taken_at), lab)
            if (first.value, first.bound) != (lab.value, lab.bound):
                raise LabFault("An earlier line has another value for this patient, test and time.")
        except LabFault as fault:
            faults[line] = str(fault)
    if faults:
        listed = "".join(f"\n  line {line}: {faults[line]}" for line in sorted(faults)[:MOST_LISTED])
        raise NodeError(f"{path} has faults on {len(faults)} of its lines, so none was read.{listed}")
    return list(labs.values())


def _lab(row: dict[str, str], settings: LabSettings, thousands: str) -> Lab:
    if not row["patient_id"] or re.fullmatch(r"\d[.,]\d+E\+\d+", row["patient_id"]):
        raise LabFault("The patient ID is empty, or a spreadsheet has rounded it: format that column as text.")
    if not (test := settings.codes.get(row["test"]) or named_test(row["test"])):
        raise LabFault(
            f"'{row['test'][:40]}' is no test that the models use: delete the line, or add it to labs.codes."
        )
    value, bound = read_value(test, row["value"], row["unit"], thousands)
    return Lab(
        patient_id=row["patient_id"],
        issuer=row.get("issuer", ""),
        birth_date=f"{_moment(row, 'birth_date'):%Y%m%d}" if row.get("birth_date") else "",
        test=test,
        value=value,
        bound=bound,
        taken_at=_moment(row, "taken").astimezone(),
        order_number="",
        amends=False,
        reported_at=now(),
    )


def _moment(row: dict[str, str], column: str) -> datetime:
    try:
        return datetime.fromisoformat(row[column].replace("/", "-"))
    except ValueError:
        raise LabFault(f"Write {column} with the year first, as 2026-03-31: day and month may be confused.") from None
