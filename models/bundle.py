"""Bundles: a network's weights, settings and card, in MONAI's layout.

A bundle is read as schema-checked JSON and safetensors. MONAI's `ConfigParser` runs whatever a bundle says, so it is
never called on one.
"""

import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field, ValidationError

from models.errors import ModelError
from models.findings import Algorithm
from models.networks.spec import NetworkSpec, Schema

SHIPPED = Path(__file__).parent / "bundles"
METADATA = "configs/metadata.json"
INFERENCE = "configs/inference.json"
WEIGHTS = "models/model.safetensors"
CARD = "docs/README.md"
LICENCE = "LICENSE"
EVALUATION = "docs/evaluation.json"


class Metadata(BaseModel, frozen=True, extra="allow"):
    """The keys of MONAI's metadata that sononode reads. Others are kept as they are."""

    name: str
    version: str
    description: str
    weights_sha256: str = ""
    holds: Literal["network", "trees"] = "network"


class Serving(Schema):
    """The kinds of finding that a bundle may report, and the thresholds and ratios that it is served with."""

    kinds: tuple[str, ...] = ()
    settings: dict[str, float] = Field(default_factory=dict)

    def with_settings(self, settings: dict[str, float]) -> Self:
        return self.model_copy(update={"settings": self.settings | settings})


class Inference(Serving):
    network: NetworkSpec


@dataclass(frozen=True)
class Bundle:
    """`weights` is the content of the safetensors file."""

    metadata: Metadata
    inference: Serving
    weights: bytes = field(repr=False)

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            metadata = Metadata.model_validate_json((folder / METADATA).read_bytes())
            schema = Inference if metadata.holds == "network" else Serving
            inference = schema.model_validate_json((folder / INFERENCE).read_bytes())
            weights = (folder / WEIGHTS).read_bytes()
        except FileNotFoundError as error:
            raise ModelError(f"{error.filename} is missing: reinstall sononode, or train that bundle again.") from error
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"]))
            raise ModelError(f"The bundle in {folder} has a fault at '{where}': {fault['msg']}.") from error
        if hashlib.sha256(weights).hexdigest() != metadata.weights_sha256:
            raise ModelError(f"{folder / WEIGHTS} doesn't match its bundle's hash: reinstall it.")
        return cls(metadata, inference, weights)

    def save(self, folder: Path) -> None:
        for name, content in {
            WEIGHTS: self.weights,
            INFERENCE: _json(self.inference),
            METADATA: _json(self.metadata),
        }.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)

    def with_settings(self, settings: dict[str, float]) -> Self:
        return replace(self, inference=self.inference.with_settings(settings))

    @property
    def network(self) -> NetworkSpec:
        if not isinstance(self.inference, Inference):
            raise ModelError(f"The bundle '{self.metadata.name}' must hold a network.")
        return self.inference.network

    @property
    def algorithm(self) -> Algorithm:
        return Algorithm(self.metadata.name, self.metadata.version, self.metadata.weights_sha256, self.inference.kinds)


def bundle_folders(folder: Path) -> list[Path]:
    return sorted(file.parents[1] for file in folder.glob(f"*/{METADATA}"))


def read_bundles(folder: Path | None = None) -> dict[str, Bundle]:
    """The shipped bundles by name, with those in `folder` in place of their namesakes."""
    shipped = map(Bundle.load, bundle_folders(SHIPPED))
    return {bundle.metadata.name: bundle for bundle in shipped} | (own_bundles(folder) if folder else {})


def own_bundles(folder: Path) -> dict[str, Bundle]:
    if not (found := bundle_folders(folder)):
        raise ModelError(f"{folder} holds no bundle: give the folder that 'sononode train' wrote to.")
    return {bundle.metadata.name: bundle for bundle in map(Bundle.load, found)}


def _json(model: BaseModel) -> bytes:
    return f"{model.model_dump_json(indent=2)}\n".encode()
