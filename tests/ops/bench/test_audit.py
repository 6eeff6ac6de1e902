import pytest

from db.errors import RecordError
from ops.bench import audit


def test_the_benchmark_fills_a_trail_that_verifies_and_uses_it_again(tmp_path, database_url, monkeypatch):
    monkeypatch.setattr(audit, "SAMPLES", 3)
    figures = audit.measure(tmp_path, 450, database_url, whole=False)
    assert figures["events"] == 450 and figures["patient"]["median_ms"] > 0
    assert audit._whole_trail("verify", tmp_path, database_url)["peak_mib"] > 0
    with pytest.raises(RecordError, match="has 450 events"):
        audit.measure(tmp_path, 900, database_url)
