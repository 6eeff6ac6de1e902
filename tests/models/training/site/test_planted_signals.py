"""Each model learns a signal that only it can see, through the served scoring, and nothing from shuffled labels."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from models.character.factors import as_array
from models.character.scores import scored
from models.character.subject import Shot, Subject
from models.character.trees import Trees
from models.findings import (
    FACTORS,
    LIVER_CINE,
    LIVER_CINE_CLINICAL,
    LIVER_CLINICAL,
    LIVER_MASS,
    LIVER_SUBTYPE,
    MALIGNANCY_MODELS,
    Finding,
)
from models.runtime.eager import in_torch
from models.runtime.runner import Runner
from models.stages.outlines import sigmoid
from models.training.site.masses import Mass, train_on_masses
from models.training.site.trees import train_trees
from models.training.site.tuning import Run
from tests.support.tiny import tiny_bundle

TURNS = np.linspace(0, 2 * np.pi, 12, endpoint=False)
OUTLINE = 112 + 47 * np.column_stack([np.cos(TURNS), np.sin(TURNS)])
SCAN = np.array([[0, 0], [224, 0], [224, 224], [0, 224]], float)
Y, X = np.mgrid[:224, :224]
INSIDE = np.hypot(X - 112, Y - 112) < 47
TEXTURES = {"hcc": np.sign(np.sin(X / 5)), "metastasis": np.sign(np.sin(Y / 5))}


def shot(rng, fill=0):
    return Shot((110 + rng.normal(0, 10, X.shape) + INSIDE * fill).astype(np.uint8), SCAN, (OUTLINE,), 0.1)


def labs(rng, afp):
    known = {"age": rng.uniform(30, 80), "afp": afp * rng.uniform(0.5, 2), "alt": rng.uniform(10, 90)}
    return np.array([known.get(name, np.nan) for name in FACTORS])


def by_order(rng, positive):
    """Both classes have the same frames, so no still classifier and no average over frames can tell them apart."""
    clip = [shot(rng, fill) for fill in (-70, -25, 25, 70)][:: 1 if positive else -1]
    return Mass(Subject(shot(rng), clip), as_array([]), positive)


def by_lab(rng, positive):
    still = shot(rng, 40)
    return Mass(Subject(still, [still] * 3), labs(rng, 400 if positive else 4), positive)


def by_texture(rng, positive):
    subtype = "hcc" if positive else "metastasis"
    return Mass(Subject(shot(rng, 60 * TEXTURES[subtype])), as_array([]), True, subtype)


def masses(plant, seed, count, shuffled=False):
    """Shuffled, each true class has as many of one label as of the other."""
    rng = np.random.default_rng(seed)
    made = [plant(rng, bool(index % 2)) for index in range(count)]
    labels = [made[index // 2 % 2] for index in range(count)] if shuffled else made
    return [replace(one, malignant=its.malignant, subtype=its.subtype) for one, its in zip(made, labels, strict=True)]


def separation(scores):
    return np.mean(scores[1::2]) - np.mean(scores[::2])


@pytest.mark.parametrize("shuffled", [False, True], ids=["true", "shuffled"])
@pytest.mark.parametrize(
    ("name", "plant", "steps", "rate"),
    [
        (LIVER_CINE, by_order, 100, 0.003),
        (LIVER_CLINICAL, by_lab, 45, 0.02),
        (LIVER_CINE_CLINICAL, by_lab, 55, 0.02),
        (LIVER_SUBTYPE, by_texture, 40, 0.008),
    ],
)
def test_a_network_learns_its_signal(tmp_path, name, plant, steps, rate, shuffled):
    still = tiny_bundle(LIVER_MASS, side=28)
    run = Run({LIVER_MASS: still}, tmp_path, torch.device("cpu"), steps=steps, settings={"rate": rate})
    runners = {name: Runner.of(train_on_masses(name, masses(plant, 0, 24, shuffled), run), in_torch)}

    found = Finding(LIVER_MASS, 1, (), still.algorithm, scores={"malignancy": 0.5})
    key = MALIGNANCY_MODELS.get(name, "hcc")
    apart = separation([scored(found, one.subject, one.factors, runners).scores[key] for one in masses(plant, 1, 10)])
    assert abs(apart) < 0.15 if shuffled else apart > 0.4


@pytest.mark.parametrize("shuffled", [False, True], ids=["true", "shuffled"])
def test_the_c_model_learns_a_lab_value(shuffled):
    rng = np.random.default_rng(0)
    known, unseen = (np.array([labs(rng, 400 if index % 2 else 4) for index in range(80)]) for _ in range(2))
    trees = Trees.of(train_trees(known, np.arange(80) // (1 + shuffled) % 2))

    apart = separation([sigmoid(trees.logit(row)) for row in unseen])
    assert abs(apart) < 0.15 if shuffled else apart > 0.8
    assert shuffled or list(FACTORS)[trees.shap(unseen[1]).argmax()] == "afp"
