"""Opening a node's database for one command."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from db.errors import RecordError

if TYPE_CHECKING:
    from db.database import Database
    from node.config import Settings


@contextmanager
def opened_record(config: Path | None, *, may_be_new: bool = False) -> Iterator[tuple["Settings", "Database"]]:
    from sqlalchemy.exc import OperationalError

    from db.database import Database
    from node.config import load_settings

    settings = load_settings(config)
    # Opening would make an empty database, and a command run in the wrong folder would then find all well.
    if not (may_be_new or settings.database_url or (settings.data_dir / "sononode.db").exists()):
        raise RecordError(f"There is no database in {settings.data_dir}: name the node's configuration with --config.")
    with closing(Database(settings.data_dir, settings.database_url, settings.audit)) as database:
        try:
            yield settings, database
        except OperationalError as error:
            from node.logs import describe

            raise RecordError(describe(error)) from error
