"""A whole training run: each recipe in turn, and then calibration."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from models.bundle import CARD, EVALUATION, LICENCE, SHIPPED, read_bundles
from models.errors import ModelError
from models.evaluation.report import FIGURES_HEADING
from models.evaluation.trial import Serve
from models.runtime.devices import choose_device, choose_runtime
from models.training.calibration import calibrated
from models.training.recipe import Recipe
from models.training.recipes import RECIPES


def choose_recipes(names: Sequence[str], settings: Mapping[str, float], steps: int | None, seed: int) -> list[Recipe]:
    """The named recipes, or all. Each of `settings` changes the recipes that have it."""
    if unknown := set(names) - set(RECIPES):
        raise ModelError(f"There is no model called '{min(unknown)}': choose from {', '.join(RECIPES)}.")
    chosen = [recipe for name, recipe in RECIPES.items() if name in names or not names]
    known = {key for recipe in chosen for key in recipe.inference.settings}
    if unknown := set(settings) - known:
        raise ModelError(f"These models have no setting '{min(unknown)}': choose from {', '.join(sorted(known))}.")
    return [
        replace(
            recipe,
            inference=recipe.inference.with_settings(
                {k: v for k, v in settings.items() if k in recipe.inference.settings}
            ),
            schedule=replace(recipe.schedule, steps=steps or recipe.schedule.steps, seed=seed),
        )
        for recipe in chosen
    ]


def train_bundles(recipes: Sequence[Recipe], data: Path, out: Path, device: str, serve: Serve) -> None:
    """Writes each bundle to its own folder in `out`. Run again, it goes on from the checkpoints there."""
    for recipe in recipes:
        name = recipe.metadata.name
        recipe.train(data, out / "checkpoints" / f"{name}.pt", choose_device(device)).save(out / name)
        _copy_card(SHIPPED / name, out / name)
    names = [recipe.metadata.name for recipe in recipes]
    for name, bundle in calibrated(read_bundles(out), names, data, choose_runtime(device), serve).items():
        bundle.save(out / name)


def _copy_card(shipped: Path, trained: Path) -> None:
    """The shipped card's words hold for new weights from the same data. Its figures don't."""
    words = (shipped / CARD).read_text(encoding="utf-8").split(FIGURES_HEADING)[0]
    (trained / CARD).parent.mkdir(exist_ok=True)
    (trained / CARD).write_text(words, encoding="utf-8")
    (trained / EVALUATION).unlink(missing_ok=True)
    (trained / LICENCE).write_bytes((shipped / LICENCE).read_bytes())
