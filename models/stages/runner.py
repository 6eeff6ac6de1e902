"""A bundle's network on a device, taking and giving plain arrays."""

from collections.abc import Sequence

import numpy as np
import torch

from models.arrays import Image
from models.bundle import Bundle


class Runner:
    def __init__(self, bundle: Bundle, device: torch.device) -> None:
        self.algorithm = bundle.algorithm
        self.spec = bundle.inference.network
        self.settings = bundle.inference.settings
        self._network = bundle.network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._device = device

    def __call__(self, inputs: Sequence[Image]) -> dict[str, Image]:
        """Each output, as logits, with one row for each input."""
        batch = torch.from_numpy(np.stack(inputs)).to(self._device, memory_format=torch.channels_last)
        with torch.inference_mode():
            return {name: output.cpu().numpy() for name, output in self._network(batch).items()}


def sigmoid(logits: Image | float) -> Image:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))
