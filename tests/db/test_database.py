import pkgutil
from importlib import import_module

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

import db
from db.base import Base
from db.database import Database
from db.errors import RecordError
from tests.support.servers import free_port


@pytest.mark.filterwarnings("ignore:.*expression-based index")
def test_the_migrations_make_the_tables_that_the_code_has(database):
    for module in pkgutil.iter_modules(db.__path__, "db."):
        import_module(module.name)
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_newer_database_is_left_alone(database, database_url, tmp_path):
    with database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(RecordError, match="newer sononode"):
        Database(tmp_path / "data", database_url)


def test_a_server_that_is_away_is_one_sentence_without_the_password(tmp_path):
    with pytest.raises(RecordError, match="can't be opened") as raised:
        Database(tmp_path, f"postgresql://node:hunter2@127.0.0.1:{free_port()}/x")
    assert "hunter2" not in str(raised.value) and "\n" not in str(raised.value)
