"""Each recipe's samples fit its network and loss, and come from the train split alone."""

import numpy as np
import pytest
import torch
from torch.utils.data import default_collate

from models.data import crops, sets
from models.errors import ModelError
from models.networks.weights import build_network
from models.training.recipes import RECIPES
from models.training.run import choose_recipes
from tests.support.needs import real_data


@pytest.mark.parametrize("name", RECIPES)
def test_a_step_can_be_taken_on_the_train_split_alone(name, monkeypatch):
    splits, read_index = set(), sets.read_index
    for module in (sets, crops):
        monkeypatch.setattr(module, "read_index", lambda folder, split: splits.add(split) or read_index(folder, split))
    recipe = RECIPES[name]
    draw = recipe.sampler(real_data(), recipe.inference)
    batch = default_collate([draw(np.random.default_rng(seed)) for seed in range(3)])
    assert np.array_equal(draw(np.random.default_rng(0))["image"], batch["image"][0])
    with torch.no_grad():
        error = recipe.loss(build_network(recipe.inference.network)(batch["image"]), batch)
    assert 0 < error < 100
    assert splits == {"train"}


def test_a_setting_changes_the_recipes_that_have_it():
    scan, frame = choose_recipes(["frame", "scan_area"], {"d_over_l": 0.8}, steps=7, seed=3)
    assert frame.inference.settings["d_over_l"] == 0.8
    assert "d_over_l" not in scan.inference.settings
    assert (frame.schedule.steps, frame.schedule.seed) == (7, 3)


@pytest.mark.parametrize(("names", "settings"), [(["spleen"], {}), (["frame"], {"dl": 1})])
def test_an_unknown_name_is_an_error_that_lists_the_known(names, settings):
    with pytest.raises(ModelError, match="choose from"):
        choose_recipes(names, settings, None, 0)
