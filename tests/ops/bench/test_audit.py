import pytest

from node.config import Settings
from node.errors import NodeError
from ops.bench import audit
from ops.bench.run import Bench, measure


def test_it_fills_a_trail_that_verifies_and_never_one_in_use(tmp_path, database_url):
    bench = Bench(Settings(), quick=True, events=450, url=database_url or f"sqlite:///{tmp_path}/trail.db")
    figures = {row.what: row.figure for row in audit.measure(bench, tmp_path)}
    assert figures["A patient's events in 450 events"] > 0 and figures["Verifying 450 events, peak memory"] > 10
    with pytest.raises(NodeError, match="already has 450 audit events"):
        list(measure(bench, "audit"))
