from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np
import pytest

from models.bundle import Bundle
from models.character.trees import Trees
from models.errors import ModelError
from models.findings import FACTORS, LIVER_MASS
from models.training.site.trees import as_bundle, fit_trees
from tests.support.tiny import tiny_bundle

USED = 4


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    rows = np.full((300, len(FACTORS)), np.nan)
    rows[:, :USED] = rng.normal(size=(300, USED))
    malignant = rows[:, 0] * rows[:, 1] + rows[:, 2] + rng.normal(0, 0.5, 300) > 0
    rows[rng.random(rows.shape) < 0.2] = np.nan
    return rows, fit_trees(rows, malignant)


def test_the_stored_trees_give_scikit_learns_scores(fitted, tmp_path):
    rows, model = fitted
    as_bundle(model).save(tmp_path)
    trees = Trees.of(Bundle.load(tmp_path))
    assert [trees.logit(row) for row in rows] == pytest.approx(model.decision_function(rows), abs=1e-9)


def expected(nodes, index, row, revealed):
    node = nodes[index]
    if node["is_leaf"]:
        return node["value"]
    if node["feature_idx"] in revealed:
        value = row[node["feature_idx"]]
        left = node["missing_go_to_left"] if np.isnan(value) else value <= node["num_threshold"]
        return expected(nodes, node["left" if left else "right"], row, revealed)
    sides = (node["left"], node["right"])
    return sum(nodes[side]["count"] * expected(nodes, side, row, revealed) for side in sides) / node["count"]


def test_shap_values_are_shapleys_by_his_definition(fitted):
    rows, model = fitted
    row = next(row for row in rows if np.isnan(row[:USED]).sum() == 1)
    sets = [frozenset(chosen) for size in range(USED + 1) for chosen in combinations(range(USED), size)]
    worth = {chosen: sum(expected(tree.nodes, 0, row, chosen) for (tree,) in model._predictors) for chosen in sets}
    shapley = [
        sum((worth[s | {factor}] - worth[s]) / (USED * comb(USED - 1, len(s))) for s in sets if factor not in s)
        for factor in range(USED)
    ]
    assert min(map(abs, shapley)) > 0
    assert Trees.of(as_bundle(model)).shap(row) == pytest.approx(shapley + [0] * (len(FACTORS) - USED), abs=1e-9)


def test_other_weights_are_refused():
    network = tiny_bundle(LIVER_MASS)
    for bundle in (network, replace(network, weights=b"\x80\x04a pickle")):
        with pytest.raises(ModelError, match="aren't trees"):
            Trees.of(bundle)
