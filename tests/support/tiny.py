"""Bundles with random weights, small enough to train in a test."""

import torch

from models.bundle import Inference, Metadata
from models.networks.weights import build_network, bundled
from models.training.recipes import RECIPES


def tiny_bundle(name, side=32):
    """The shipped recipe's outputs and settings, on two stages of a ResNet."""
    shipped = RECIPES[name].inference
    spec = shipped.network.model_copy(
        update={"backbone": "resnet18", "depth": 2, "input_size": (side, side), "width": 16}
    )
    torch.manual_seed(0)
    inference = Inference(network=spec, kinds=shipped.kinds, settings=shipped.settings)
    return bundled(build_network(spec), Metadata(name=name, version="0", description="Tiny."), inference)
