"""What every network that a site trains has in common."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch

from models.bundle import Bundle, Inference, Metadata
from models.networks.weights import bundled
from models.training.loop import Loss, Sampler, Schedule, fit


@dataclass(frozen=True)
class Run:
    """`labels` stands for the data, so that a checkpoint is only ever taken up by a run on the same labels."""

    bundles: Mapping[str, Bundle]
    checkpoints: Path
    device: torch.device
    labels: str = ""
    steps: int | None = None
    seed: int = 0
    settings: Mapping[str, float] = field(default_factory=dict)

    def tune(
        self,
        metadata: Metadata,
        inference: Inference,
        network: torch.nn.Module,
        draw: Sampler,
        loss: Loss,
        usual: Schedule,
    ) -> Bundle:
        """`network` comes with a trained encoder."""
        schedule = replace(
            usual, steps=self.steps or usual.steps, seed=self.seed, rate=self.settings.get("rate", usual.rate)
        )
        inputs = [self.labels, inference, schedule, [bundle.algorithm for bundle in self.bundles.values()]]
        checkpoint = self.checkpoints / f"{metadata.name}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:8]}.pt"
        self.checkpoints.mkdir(parents=True, exist_ok=True)
        pretrained = [name for name, _ in network.named_parameters() if name.startswith("encoder.")]
        depths = {name: index / len(pretrained) for index, name in enumerate(pretrained)}
        trained = fit(network, depths, draw, loss, schedule, checkpoint, self.device)
        return versioned(bundled(trained, metadata, inference))


def versioned(bundle: Bundle) -> Bundle:
    """Reports name a model by its version, so two sets of weights never share one."""
    version = f"site-{bundle.metadata.weights_sha256[:8]}"
    return replace(bundle, metadata=bundle.metadata.model_copy(update={"version": version}))
