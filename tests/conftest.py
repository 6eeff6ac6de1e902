from contextlib import ExitStack

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def postgres():
    from tests.support.servers import Postgres

    server = Postgres()
    server.command.append("-F")  # or its stop would take minutes to sync every test's database
    with server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    """The `database_url` setting for an empty database of each kind."""
    return request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None


@pytest.fixture
def database(tmp_path, database_url):
    from db.database import Database

    opened = Database(tmp_path / "data", database_url)
    yield opened
    opened.close()


@pytest.fixture
def pacs():
    from tests.support.servers import ScriptedPacs

    with ScriptedPacs() as running:
        yield running


@pytest.fixture
def start_node(tmp_path):
    """Starts an `InlineNode` with the given settings, and stops it after the test."""
    from tests.support.node import InlineNode

    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(InlineNode(tmp_path / "node", **settings))


@pytest.fixture
def node(start_node, pacs):
    """A node whose one destination is `pacs`."""
    return start_node(destinations=[pacs.destination()])
