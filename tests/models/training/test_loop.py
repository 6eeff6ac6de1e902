"""The one training loop, on a network small enough to learn in a second."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from models.errors import ModelError
from models.training.loop import Schedule, fit
from models.training.losses import mask_loss, score_loss

SCHEDULE = Schedule(steps=80, batch=4, rate=0.1)
CPU = torch.device("cpu")


class Tiny(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.Sequential(nn.Conv2d(1, 4, 1), nn.Dropout(0.1), nn.Conv2d(4, 1, 1))

    def forward(self, image):
        return {"maps": self.layers(image)}


def draw(rng):
    image = rng.standard_normal((1, 8, 8), np.float32)
    return {"image": image, "maps": (image > 0).astype(np.float32)}


def loss(outputs, batch):
    return mask_loss(outputs["maps"], batch["maps"]).sum()


def test_it_learns_and_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr("models.training.loop.CHECKPOINT_SECONDS", 0)
    whole = fit(Tiny(), {}, draw, loss, SCHEDULE, tmp_path / "whole.pt", CPU)
    image = torch.randn(1, 1, 30, 30)
    assert ((whole(image)["maps"] > 0) == (image > 0)).float().mean() > 0.95

    steps = []

    def interrupted(outputs, batch):
        steps.append(1)
        if len(steps) == 60:
            raise KeyboardInterrupt
        return loss(outputs, batch)

    with pytest.raises(KeyboardInterrupt):
        fit(Tiny(), {}, draw, interrupted, SCHEDULE, tmp_path / "broken.pt", CPU)
    resumed = fit(Tiny(), {}, draw, interrupted, SCHEDULE, tmp_path / "broken.pt", CPU)
    assert len(steps) == 60 + 21
    assert all(map(torch.equal, whole.parameters(), resumed.parameters()))

    with pytest.raises(ModelError, match="other settings"):
        fit(Tiny(), {}, draw, loss, replace(SCHEDULE, seed=1), tmp_path / "whole.pt", CPU)


def test_what_is_not_labelled_teaches_nothing():
    logits = torch.randn(1, 2, 4, 4, requires_grad=True)
    targets = torch.stack([torch.ones(4, 4), torch.full((4, 4), torch.nan)])[None]
    (mask_loss(logits, targets).sum() + score_loss(logits[..., 0, 0], targets[..., 0, 0])).backward()
    assert logits.grad[0, 0].all()
    assert not logits.grad[0, 1].any()
