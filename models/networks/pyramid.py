"""An encoder under a feature pyramid: maps at a quarter of the input's size, and scores for the whole input."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.networks.encoders import build_encoder, convolution
from models.networks.spec import NetworkSpec


class Pyramid(nn.Module):
    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.encoder = build_encoder(spec)
        # The finest level has the most cells and the least to decide, so it is half as wide.
        widths = [spec.width // 2] + [spec.width] * (len(self.encoder.channels) - 2) + [2 * spec.width]
        self.laterals = nn.ModuleList(nn.Conv2d(c, w, 1) for c, w in zip(self.encoder.channels, widths, strict=True))
        self.merges = nn.ModuleList(
            convolution(w, finer) for w, finer in zip(widths, widths[:1] + widths, strict=False)
        )
        self.maps = nn.Conv2d(widths[0], len(spec.maps), 1)
        self.scores = nn.Linear(self.encoder.channels[-1] + widths[-2], len(spec.scores)) if spec.scores else None

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        features = self.encoder(image)
        merged = top = self.merges[-1](self.laterals[-1](features[-1]))
        for level in reversed(range(len(features) - 1)):
            above = functional.interpolate(merged, features[level].shape[2:], mode="bilinear")
            merged = self.merges[level](self.laterals[level](features[level]) + above)
        outputs = {"maps": self.maps(merged)}
        if self.scores is not None:
            outputs["scores"] = self.scores(torch.cat([features[-1].mean((2, 3)), top.amax((2, 3))], dim=1))
        return outputs
