"""Training the C-model with scikit-learn, and taking its trees out as plain arrays."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from safetensors.numpy import save
from sklearn.ensemble import HistGradientBoostingClassifier

from models.arrays import Image
from models.bundle import Bundle, Metadata, Serving
from models.character.factors import thinned
from models.errors import ModelError
from models.findings import CLINICAL, FACTORS, LIVER_MASS
from models.training.site.tuning import versioned

COPIES = 4
LEAST_PATIENTS = 3
"""In a leaf."""

Leaf = dict[str, Any]


def train_trees(factors: Image, malignant: Image, seed: int = 0) -> Bundle:
    """One row for each patient. Each is also seen with some factors hidden, so that every test has a way for a gap."""
    if len(set(malignant.tolist())) < 2:
        raise ModelError(f"{CLINICAL} needs patients with malignant and with benign masses, and current lab values.")
    rows = np.concatenate([factors, thinned(np.tile(factors, (COPIES - 1, 1)), np.random.default_rng(seed))])
    return as_bundle(fit_trees(rows, np.tile(malignant, COPIES)))


def fit_trees(rows: Image, malignant: Image) -> Any:
    trees = HistGradientBoostingClassifier(
        learning_rate=0.05,
        max_depth=3,
        min_samples_leaf=LEAST_PATIENTS * COPIES,
        l2_regularization=1,
        early_stopping=False,
        random_state=0,
    )
    return trees.fit(np.where(np.isnan(rows).all(axis=0), 0, rows), malignant)  # no tree splits on a constant


def as_bundle(fitted: Any) -> Bundle:
    count = len(FACTORS)
    root = {"low": np.full(count, -np.inf), "high": np.full(count, np.inf)} | {
        name: np.ones(count) for name in ("missing", "share")
    }
    leaves = [root | {"value": fitted._baseline_prediction.item()}]
    leaves += [leaf for (tree,) in fitted._predictors for leaf in _leaves(tree.nodes, 0, root)]
    weights = save({name: np.array([leaf[name] for leaf in leaves]) for name in leaves[0]})
    metadata = Metadata(
        name=CLINICAL,
        version="",
        description="Scores malignancy from clinical factors alone, where no mass is seen (C-model).",
        weights_sha256=hashlib.sha256(weights).hexdigest(),
        holds="trees",
    )
    return versioned(Bundle(metadata, Serving(kinds=(LIVER_MASS,)), weights))


def _leaves(nodes: Any, index: int, path: Leaf) -> Iterator[Leaf]:
    node = nodes[index]
    if node["is_leaf"]:
        yield path | {"value": float(node["value"])}
        return
    factor = node["feature_idx"]
    for side, bound, tighter in (("left", "high", min), ("right", "low", max)):
        below = {name: array.copy() for name, array in path.items()}
        below[bound][factor] = tighter(below[bound][factor], node["num_threshold"])
        below["missing"][factor] *= bool(node["missing_go_to_left"]) == (side == "left")
        below["share"][factor] *= nodes[node[side]]["count"] / node["count"]
        yield from _leaves(nodes, node[side], below)
