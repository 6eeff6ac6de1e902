"""The one training loop: seeded, resumable, with a progress bar, on CPU or GPU."""

import math
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from rich.progress import MofNCompleteColumn, Progress
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader, Dataset

from models.arrays import Image
from models.errors import ModelError
from models.training.warping import warped

Sample = dict[str, Image]
"""`image` is the network's input, and the rest is for the loss."""
Sampler = Callable[[np.random.Generator], Sample]
Loss = Callable[[dict[str, Tensor], dict[str, Tensor]], Tensor]

CHECKPOINT_SECONDS = 60


@dataclass(frozen=True)
class Schedule:
    """`rate` is for new layers. Pretrained ones run from the first of `pretrained_rates` (input) to the second."""

    steps: int
    batch: int
    rate: float = 1e-3
    pretrained_rates: tuple[float, float] = (3e-4, 6e-4)
    warp: float = 0
    seed: int = 0


@dataclass(frozen=True)
class _Samples(Dataset[Sample]):
    """Sample N depends on the seed and N alone, so a resumed run sees what an unbroken one would."""

    draw: Sampler
    seed: int

    def __getitem__(self, index: int) -> Sample:
        return self.draw(np.random.default_rng([self.seed, index]))


def fit(
    network: nn.Module,
    depths: Mapping[str, float],
    draw: Sampler,
    loss: Loss,
    schedule: Schedule,
    checkpoint: Path,
    device: torch.device,
) -> nn.Module:
    """Train, going on from the checkpoint if there is one, and give the running average of the weights.

    `depths` places each pretrained parameter between the input (0) and the encoder's end (1).
    """
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = _optimiser(network, depths, schedule)
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: _share_of_rate(step, schedule.steps))
    decay = max(0.5, 1 - 15 / schedule.steps)
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
    parts = {"network": network, "optimiser": optimiser, "scheduler": scheduler, "average": average}
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device, weights_only=True)
        if saved["schedule"] != repr(schedule):
            raise ModelError(f"{checkpoint} is from a run with other settings: delete it, or choose another --out.")
        for name, part in parts.items():
            part.load_state_dict(saved[name])  # type: ignore[attr-defined]

    done, saved_at, on_gpu = scheduler.last_epoch, time.monotonic(), device.type == "cuda"
    if on_gpu:
        cv2.setNumThreads(0)  # every core gets a process that draws samples
        _record_graphs(network, draw(np.random.default_rng(0))["image"], schedule.batch, device)
    batches = DataLoader(
        _Samples(draw, schedule.seed),
        schedule.batch,
        sampler=range(done * schedule.batch, schedule.steps * schedule.batch),
        num_workers=len(os.sched_getaffinity(0)) if on_gpu else 0,
        pin_memory=on_gpu,
    )
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn()) as progress:
        task = progress.add_task(checkpoint.stem, total=schedule.steps, completed=done)
        for step, batch in enumerate(batches, done + 1):
            torch.manual_seed(schedule.seed * schedule.steps + step)
            batch = {name: value.to(device, non_blocking=True) for name, value in batch.items()}
            batch = warped(batch, schedule.warp) if schedule.warp else batch
            with _mixed_precision(device):
                outputs = network(batch["image"].contiguous(memory_format=torch.channels_last))
            error = loss({name: value.float() for name, value in outputs.items()}, batch)
            optimiser.zero_grad()
            error.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 3.0, foreach=True)
            optimiser.step()
            scheduler.step()
            average.update_parameters(network)
            progress.advance(task)
            if step % 10 == 0:  # reading the loss waits for the GPU
                progress.update(task, description=f"{checkpoint.stem}: loss {error.item():.3f}")
            if time.monotonic() - saved_at >= CHECKPOINT_SECONDS or step == schedule.steps:
                state = {name: part.state_dict() for name, part in parts.items()}  # type: ignore[attr-defined]
                torch.save(state | {"schedule": repr(schedule)}, checkpoint.with_suffix(".part"))
                checkpoint.with_suffix(".part").replace(checkpoint)
                saved_at = time.monotonic()
    return average.module.eval()


def _record_graphs(network: nn.Module, image: Image, batch: int, device: torch.device) -> None:
    """From now on each pass through the network is one launch. The passes that record it leave no trace in it."""
    before = {name: value.clone() for name, value in network.state_dict().items()}
    images = torch.from_numpy(np.stack([image] * batch)).to(device, memory_format=torch.channels_last)
    with _mixed_precision(device):
        torch.cuda.make_graphed_callables(network, (images,), allow_unused_input=True)
    network.load_state_dict(before)


def _mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device), cache_enabled=False)


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.cpu._is_avx512_bf16_supported()


def _optimiser(network: nn.Module, depths: Mapping[str, float], schedule: Schedule) -> torch.optim.AdamW:
    first, last = schedule.pretrained_rates
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for name, parameter in network.named_parameters():
        rate = first * (last / first) ** depths[name] if name in depths else schedule.rate
        groups.setdefault((rate, 0.05 if parameter.ndim in (2, 4) else 0.0), []).append(parameter)
    return torch.optim.AdamW(
        [{"params": group, "lr": rate, "weight_decay": decay} for (rate, decay), group in groups.items()], fused=True
    )


def _share_of_rate(step: int, steps: int) -> float:
    return min(1.0, (step + 1) / (0.04 * steps)) * (0.02 + 0.49 * (1 + math.cos(math.pi * step / steps)))
