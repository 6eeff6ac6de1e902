"""Bundles: a network's weights, settings and card, in MONAI's layout.

A bundle is read as schema-checked JSON and safetensors. MONAI's `ConfigParser` runs whatever a bundle says, so it is
never called on one.
"""

import hashlib
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import torch
from pydantic import BaseModel, ValidationError
from safetensors.torch import load, save
from torch import nn

from models.errors import ModelError
from models.findings import Algorithm
from models.networks.pyramid import Pyramid
from models.networks.spec import PyramidSpec, Schema

SHIPPED = Path(__file__).parent / "bundles"
METADATA = "configs/metadata.json"
INFERENCE = "configs/inference.json"
WEIGHTS = "models/model.safetensors"


class Metadata(BaseModel, frozen=True, extra="allow"):
    """The keys of MONAI's metadata that sononode reads. Others are kept as they are."""

    name: str
    version: str
    description: str
    weights_sha256: str = ""


class Inference(Schema):
    """The network, the kinds of finding that it may report, and the thresholds and ratios that it is served with."""

    network: PyramidSpec
    kinds: tuple[str, ...] = ()
    settings: dict[str, float] = {}


@dataclass(frozen=True)
class Bundle:
    metadata: Metadata
    inference: Inference
    network: nn.Module

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            metadata = Metadata.model_validate_json((folder / METADATA).read_bytes())
            inference = Inference.model_validate_json((folder / INFERENCE).read_bytes())
            weights = (folder / WEIGHTS).read_bytes()
        except FileNotFoundError as error:
            raise ModelError(f"{error.filename} is missing: reinstall sononode, or train that bundle again.") from error
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"]))
            raise ModelError(f"The bundle in {folder} has a fault at '{where}': {fault['msg']}.") from error
        if hashlib.sha256(weights).hexdigest() != metadata.weights_sha256:
            raise ModelError(f"{folder / WEIGHTS} doesn't match its bundle's hash: reinstall it.")
        network = build_network(inference.network)
        try:
            network.load_state_dict(load(weights))
        except RuntimeError as error:
            raise ModelError(f"The weights in {folder} don't fit the network that its {INFERENCE} names.") from error
        return cls(metadata, inference, network.eval())

    def save(self, folder: Path) -> None:
        """Weights are stored in half precision."""
        state = self.network.state_dict()
        weights = save({k: (v.half() if v.is_floating_point() else v).cpu().contiguous() for k, v in state.items()})
        facts = {
            "weights_sha256": hashlib.sha256(weights).hexdigest(),
            "monai_version": version("monai"),
            "pytorch_version": torch.__version__.split("+")[0],
            "numpy_version": version("numpy"),
        }
        files = {
            WEIGHTS: weights,
            INFERENCE: _json(self.inference),
            METADATA: _json(self.metadata.model_copy(update=facts)),
        }
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)

    @property
    def algorithm(self) -> Algorithm:
        return Algorithm(self.metadata.name, self.metadata.version, self.metadata.weights_sha256, self.inference.kinds)


def build_network(spec: PyramidSpec) -> Any:
    return Pyramid(spec)


def _json(model: BaseModel) -> bytes:
    return f"{model.model_dump_json(indent=2)}\n".encode()
