"""The models in use: the shipped bundles, with those that the site has switched on beside them or in their place."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from models.bundle import Bundle, read_bundles
from node.bundles import in_use
from node.changes import audit_models
from node.config import Settings
from node.context import Node

if TYPE_CHECKING:
    from models.analyser import Analyser
    from workers.tasks import Models


def bundles_in_use(data_dir: Path) -> dict[str, Bundle]:
    return read_bundles() | {name: Bundle.load(folder) for name, folder in in_use(data_dir).items()}


def load_analyser(settings: Settings, bundles: dict[str, Bundle] | None = None) -> "Analyser":
    from models.analyser import Analyser  # torch takes seconds to import
    from models.runtime.devices import choose_runtime

    return Analyser.of(bundles or bundles_in_use(settings.data_dir), choose_runtime(settings.models.device))


def following_switches(node: Node, load: Callable[[], "Models"]) -> Callable[[], "Models"]:
    """Loads the models now. What it returns gives them for each job, loaded again if `sononode models` has switched."""

    @lru_cache(maxsize=1)
    def loaded(_folders: frozenset[Path]) -> "Models":
        models = load()
        audit_models(node, models.algorithms)
        return models

    def current() -> "Models":
        return loaded(frozenset(in_use(node.settings.data_dir).values()))

    current()
    return current
