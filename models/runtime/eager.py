"""Networks in plain float32 torch: the reference that the served runtimes are held to."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

import numpy as np
import torch

from models.arrays import Image
from models.bundle import Bundle
from models.networks.weights import load_network
from models.runtime.runner import Forward, Outputs


def true_float32() -> AbstractContextManager[None]:
    """Left to itself, cuDNN rounds a convolution's inputs as coarsely as half precision does."""
    return torch.backends.cudnn.flags(enabled=True, allow_tf32=False)


def in_torch(bundle: Bundle, device: str = "cpu") -> Forward:
    network = load_network(bundle).to(device)

    def forward(inputs: Sequence[Image]) -> list[Outputs]:
        with torch.inference_mode(), true_float32():
            outputs = network(torch.from_numpy(np.stack(inputs)).to(device))
        arrays = {name: output.cpu().numpy() for name, output in outputs.items()}
        return [{name: array[row] for name, array in arrays.items()} for row in range(len(inputs))]

    return forward
