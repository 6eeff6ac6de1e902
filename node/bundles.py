"""Where a site's own bundles lie in the data folder, and which are switched on.

It is a file and no table, so that `analyze` can follow it with no database.
"""

import os
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from node.errors import NodeError

History = dict[str, list[str]]
"""For each model, the folders that it was switched to, the last being in use."""

_HISTORY = TypeAdapter(dict[str, list[Annotated[str, Field(pattern=r"^\w+-[0-9a-f]+$")]]])


def shelf(data_dir: Path) -> Path:
    return data_dir / "models"


def history(data_dir: Path) -> History:
    file = shelf(data_dir) / "in-use.json"
    try:
        return _HISTORY.validate_json(file.read_bytes())
    except FileNotFoundError:
        return {}
    except ValidationError:
        raise NodeError(f"{file} is damaged: restore it, or delete it to go back to the shipped models.") from None


def write_history(data_dir: Path, switches: History) -> None:
    draft = shelf(data_dir) / "in-use.part"
    with draft.open("wb") as file:
        file.write(_HISTORY.dump_json(switches, indent=1))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(draft.with_suffix(".json"))


def in_use(data_dir: Path) -> dict[str, Path]:
    """The folder of each site bundle that is switched on, by its model's name."""
    return {name: shelf(data_dir) / last for name, used in history(data_dir).items() for last in used[-1:]}
