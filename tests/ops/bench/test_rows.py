import pytest

from ops.bench.rows import Row, table


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        (Row("a", 0.04, "theirs", 0.8, faster=20), ("40 ms", "theirs: 800 ms", "20.00x as fast", "20x", "yes")),
        (Row("a", 0.5, "theirs", 0.8, faster=2), ("500 ms", "theirs: 800 ms", "1.60x as fast", "2x", "no")),
        (Row("a", 3, "theirs", 2, within=1.3), ("3.00 s", "theirs: 2.00 s", "1.50x its time", "at most 1.3x", "no")),
        (Row("a", 1, "theirs", 2, within=1), ("1.00 s", "theirs: 2.00 s", "0.50x its time", "at most 1x", "yes")),
        (Row("a", 0.9999, under=0.5), ("1.00 s", "", "", "under 0.5 s", "no")),
        (Row("a", 99.25, unit="%", at_least=99), ("99.2 %", "", "", "99 %", "yes")),
        (Row("a", 0.00123), ("1.23 ms", "", "", "", "")),
        (Row("a", note="no GPU"), ("not measured", "no GPU", "", "", "")),
    ],
)
def test_a_row_is_judged_by_its_own_kind_of_target(row, cells):
    assert tuple(cell.strip() for cell in table([row]).splitlines()[2].split("|")[2:-1]) == cells
