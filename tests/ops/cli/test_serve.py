import os

import pytest

from ops import supervisor
from tests.support.command import sononode


@pytest.mark.parametrize(
    ("analysers", "given", "threads"), [(1, None, None), (3, None, "2"), (16, None, "1"), (3, "5", "5")]
)
def test_analysers_share_the_cores(monkeypatch, analysers, given, threads):
    started = []
    variables = {"SONONODE_WORKERS_ANALYSERS": str(analysers)} | ({"OMP_NUM_THREADS": given} if given else {})
    monkeypatch.setattr(os, "environ", variables)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
    monkeypatch.setattr(supervisor, "supervise", lambda _, duties: started.extend(duties))
    sononode("worker", "--duty", "analyse")
    assert started == ["analyse"] * analysers and variables.get("OMP_NUM_THREADS") == threads
