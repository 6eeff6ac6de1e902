"""The liver paper's diagnostic networks as one: the still classifier's encoder, with memory, factors or both."""

import torch
from torch import Tensor, nn

from models.findings import FACTORS
from models.networks.encoders import build_encoder
from models.networks.spec import CharacterSpec, NetworkSpec


class ConvLSTM(nn.Module):
    def __init__(self, before: int, width: int) -> None:
        super().__init__()
        self.from_input = nn.Conv2d(before, 4 * width, 3, padding=1)
        self.from_state = nn.Conv2d(width, 4 * width, 3, padding=1, bias=False)

    def forward(self, frames: Tensor) -> Tensor:
        """Every frame's hidden state. Both are (batch, frame, channel, row, column)."""
        inputs = self.from_input(frames.flatten(0, 1)).unflatten(0, frames.shape[:2])
        states = []
        hidden = cell = torch.zeros_like(inputs[:, 0, : self.from_state.in_channels])
        for seen in inputs.unbind(1):
            admit, keep, show, new = (seen + self.from_state(hidden)).chunk(4, dim=1)
            cell = (keep + 1).sigmoid() * cell + admit.sigmoid() * new.tanh()  # it starts out remembering
            hidden = show.sigmoid() * cell.tanh()
            states.append(hidden)
        return torch.stack(states, dim=1)


class BothWays(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.onwards, self.backwards = ConvLSTM(width, width // 2), ConvLSTM(width, width // 2)

    def forward(self, frames: Tensor) -> Tensor:
        return torch.cat([self.onwards(frames), self.backwards(frames.flip(1)).flip(1)], dim=2)


class Characteriser(nn.Module):
    """The input has two planes a frame, the crop and the mass's outline, and then one plane of plain numbers.

    That last plane starts with each frame's attention, and goes on with the clinical factors. So the training loop and
    the runtimes have one image to handle, as for every other network.
    """

    def __init__(self, spec: NetworkSpec, character: CharacterSpec) -> None:
        super().__init__()
        width, self.frames = spec.width, character.frames
        self.encoder = build_encoder(spec.model_copy(update={"input_channels": 2}))
        self.narrow = nn.Sequential(nn.Conv2d(self.encoder.channels[-1], width, 1), nn.GroupNorm(1, width), nn.GELU())
        self.memory = nn.Sequential(*(BothWays(width) for _ in range(2 if self.frames > 1 else 0)))
        self.norm = nn.LayerNorm(width)
        self.factors = nn.Sequential(nn.Linear(2 * len(FACTORS), width), nn.ReLU()) if character.factors else None
        self.scores = nn.Sequential(
            nn.Linear(width * (1 + character.factors), width), nn.GELU(), nn.Linear(width, len(spec.scores))
        )

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        frames, numbers = image[:, :-1].unflatten(1, (self.frames, 2)), image[:, -1].flatten(1)
        features = self.narrow(self.encoder(frames.flatten(0, 1))[-1]).unflatten(0, frames.shape[:2])
        summary = self.norm((self.memory(features).mean((3, 4)) * numbers[:, : self.frames, None]).sum(1))
        if self.factors is not None:
            clinical = self.factors(numbers[:, self.frames : self.frames + 2 * len(FACTORS)])
            summary = torch.cat([summary, clinical], dim=1)
        return {"scores": self.scores(summary)}
