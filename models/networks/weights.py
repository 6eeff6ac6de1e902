"""Between a bundle and the torch network that it names."""

import hashlib
from importlib.metadata import version
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import nn

from models.bundle import Bundle, Inference, Metadata
from models.errors import ModelError
from models.networks.character import Characteriser
from models.networks.diagnosis import Diagnoser
from models.networks.pyramid import Pyramid
from models.networks.spec import NetworkSpec


def build_network(spec: NetworkSpec) -> Any:
    if spec.character:
        return Characteriser(spec, spec.character)
    return Diagnoser(spec, spec.diagnosis) if spec.diagnosis else Pyramid(spec)


def load_network(bundle: Bundle) -> nn.Module:
    network: nn.Module = build_network(bundle.network)
    try:
        network.load_state_dict(load(bundle.weights))
    except (RuntimeError, SafetensorError) as error:
        raise ModelError(f"The weights of '{bundle.metadata.name}' don't fit the network that it names.") from error
    return network.eval()


def bundled(network: nn.Module, metadata: Metadata, inference: Inference) -> Bundle:
    """Weights are stored in half precision."""
    state = network.state_dict()
    weights = save({k: (v.half() if v.is_floating_point() else v).cpu().contiguous() for k, v in state.items()})
    facts = {
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
        "monai_version": version("monai"),
        "pytorch_version": version("torch").split("+")[0],
        "numpy_version": version("numpy"),
    }
    return Bundle(metadata.model_copy(update=facts), inference, weights)
