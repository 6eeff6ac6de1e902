"""The shipped bundles, and what happens to damaged ones."""

import json
import shutil

import pytest

from models.bundle import CARD, EVALUATION, INFERENCE, LICENCE, SHIPPED, WEIGHTS, Bundle, bundle_folders, read_bundles
from models.errors import ModelError
from models.training.recipes import RECIPES


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(SHIPPED / "scan_area", tmp_path / "scan_area")


def test_every_recipe_ships_and_the_weights_stay_under_80_mb():
    bundles = read_bundles()
    assert {name: bundle.inference.network for name, bundle in bundles.items()} == {
        name: recipe.inference.network for name, recipe in RECIPES.items()
    }
    assert sum(len(bundle.weights) for bundle in bundles.values()) < 80e6


@pytest.mark.parametrize("folder", bundle_folders(SHIPPED), ids=lambda folder: folder.name)
def test_a_cards_figures_are_of_the_shipped_weights(folder):
    evaluation = json.loads((folder / EVALUATION).read_text())
    measured = {one["name"]: one["weights_sha256"] for one in evaluation["bundles"]}
    assert measured == {name: bundle.metadata.weights_sha256 for name, bundle in read_bundles().items()}
    assert evaluation["split"] == "test"
    card = (folder / CARD).read_text()
    assert all(figure["label"] in card for figure in evaluation["figures"].values() if figure["value"] is not None)
    assert "research and evaluation" in (folder / LICENCE).read_text()


def test_changed_weights_are_refused(copy):
    (copy / WEIGHTS).write_bytes((copy / WEIGHTS).read_bytes()[:-2] + b"ab")
    with pytest.raises(ModelError, match="doesn't match its bundle's hash"):
        Bundle.load(copy)


def test_a_bundle_can_name_only_our_networks(copy):
    inference = json.loads((copy / INFERENCE).read_text())
    inference["network"]["_target_"] = "some.Module"
    (copy / INFERENCE).write_text(json.dumps(inference))
    with pytest.raises(ModelError, match="_target_"):
        Bundle.load(copy)


def test_a_folder_of_bundles_replaces_its_namesakes(copy):
    Bundle.load(copy).with_settings({"margin": 0.2}).save(copy)
    bundles = read_bundles(copy.parent)
    assert bundles.keys() == read_bundles().keys()
    assert bundles["scan_area"].inference.settings["margin"] == 0.2


def test_a_folder_with_no_bundle_is_an_error(tmp_path):
    with pytest.raises(ModelError, match="holds no bundle"):
        read_bundles(tmp_path)
