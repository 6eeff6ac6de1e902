"""A site's calipers, and the URI-CADS classes that don't ship, teach the kidney networks."""

import cv2
import numpy as np
import pytest
import torch

from models.data.example import Example, Organ
from models.errors import ModelError
from models.findings import HYDRONEPHROSIS, RENAL_CYST
from models.geometry import Circle
from models.pane import Pane
from models.runtime.eager import in_torch
from models.runtime.runner import Runner
from models.runtime.steps import ask, run
from models.stages.diagnosis import diagnose
from models.stages.inputs import standardise
from models.training.recipes import RECIPES
from models.training.site.kidneys import train_on_cysts, train_on_diagnoses
from models.training.site.tuning import Run
from models.window import Window
from ops.site.shapes import ellipse_in
from tests.support.tiny import tiny_bundle

SCAN = np.array([[0, 0], [96, 0], [96, 96], [0, 96]], float)
KIDNEY = ellipse_in(12, 20, 72, 56)


def kidney(seed, grey=100, spot=None, **labels):
    pixels = np.random.default_rng(seed).normal(100, 12, (96, 96))
    pixels += cv2.fillPoly(np.zeros((96, 96)), [KIDNEY.astype(np.int32)], grey - 100)
    if spot is not None:
        cv2.circle(pixels, (48, 48), 12, spot, -1)
    pixels = pixels.clip(0, 255).astype(np.uint8)
    return Example("site", str(seed), str(seed), lambda: pixels, SCAN, kidney=Organ(True, KIDNEY), **labels)


def trained(train, name, kidneys, folder):
    start = tiny_bundle(name).with_settings({"report": 0.9999})
    plan = Run({name: start}, folder, torch.device("cpu"), steps=40, settings={"rate": 0.01})
    return Runner.of(train(kidneys, plan), in_torch)


def test_calipers_alone_teach_the_cyst_network(tmp_path):
    pair = np.array([[36.0, 48], [60, 48]])
    kidneys = [one for n in range(4) for one in (kidney(n, healthy=True), kidney(n, spot=5, cyst_calipers=(pair,)))]
    runner = trained(train_on_cysts, RENAL_CYST, kidneys, tmp_path)
    window = Window.around(Circle(48, 48, 24), 1 / 1.4, runner.spec.input_size)
    cyst, plain = run(ask(runner, *(standardise(window.sample(kidney(9, spot=s).read()))[None] for s in (5, None))))
    assert cyst["scores"][0] > plain["scores"][0] + 1
    assert runner.settings["report"] == RECIPES[RENAL_CYST].inference.settings["report"]


def test_a_class_that_does_not_ship_is_learnt_and_only_labelled_classes_are_reported(tmp_path):
    dilated = {HYDRONEPHROSIS: (ellipse_in(36, 36, 24, 24),)}
    healthy = [kidney(n, 70, healthy=True) for n in range(4)]
    bright = [kidney(n, 170, diagnoses={"hyperechoic_cortex": ()}) for n in range(4)]
    with pytest.raises(ModelError, match="takes the shipped model's place"):
        trained(train_on_diagnoses, HYDRONEPHROSIS, healthy + bright, tmp_path)

    runner = trained(
        train_on_diagnoses, HYDRONEPHROSIS, [*healthy, *bright, kidney(0, 70, 5, diagnoses=dilated)], tmp_path
    )
    assert runner.algorithm.kinds == (HYDRONEPHROSIS, "hyperechoic_cortex")
    usual, echoic = (run(diagnose(runner, Pane(kidney(9, grey).read()), SCAN, KIDNEY)) for grey in (70, 170))
    served = runner.spec.diagnosis.fusion
    assert echoic.score("hyperechoic_cortex", served) > usual.score("hyperechoic_cortex", served) + 0.1
