"""What differs between one bundle's training and another's."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

from models.bundle import Bundle, Inference, Metadata
from models.networks.weights import build_network, bundled
from models.training.loop import Loss, Sampler, Schedule, fit
from models.training.pretrained import load_pretrained


@dataclass(frozen=True)
class Recipe:
    """`sampler` gets the data folder and reads the train split only."""

    metadata: Metadata
    inference: Inference
    schedule: Schedule
    sampler: Callable[[Path, Inference], Sampler]
    loss: Loss

    def train(self, data: Path, checkpoint: Path, device: torch.device) -> Bundle:
        draw = self.sampler(data, self.inference)
        torch.manual_seed(self.schedule.seed)
        network = build_network(self.inference.network)
        depths = load_pretrained(network.encoder, self.inference.network.backbone)
        depths = {f"encoder.{name}": depth for name, depth in depths.items()}
        checkpoint.parent.mkdir(parents=True, exist_ok=True)
        trained = fit(network, depths, draw, self.loss, self.schedule, checkpoint, device)
        return bundled(trained, self.metadata, self.inference)
