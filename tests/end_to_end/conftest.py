from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.support.servers import Postgres, Redis


@pytest.fixture(params=["default", "postgresql-redis"])
def backend(request, tmp_path):
    """`settings` for the node, and the `servers` behind them, which the test may stop and start."""
    with ExitStack() as stack:
        if request.param == "default":
            yield SimpleNamespace(settings={}, servers={})
            return
        postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis(tmp_path / "redis"))
        settings = {"database_url": postgres.new_database(), "broker_url": redis.url}
        yield SimpleNamespace(settings=settings, servers={"postgres": postgres, "redis": redis})
