"""Networks in CUDA graphs, which serve a GPU. They are so small that launching their kernels one by one takes longer
than running them."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from models.arrays import Image
from models.bundle import Bundle
from models.networks.weights import load_network
from models.runtime.eager import true_float32
from models.runtime.runner import Forward, Outputs

LARGEST_BATCH = 16


def in_cuda_graphs(bundle: Bundle) -> Forward:
    """A graph has a fixed batch, so there is one for each power of two, recorded when it is first needed.

    Only transformers run in half precision. The ResNets are small, and the scan area's rounding errors would move every
    later network's view, and so lengths by over 1%.
    """
    spec, network = bundle.network, load_network(bundle).cuda()
    half = spec.backbone == "dinov2-small"

    @cache
    def graph(batch: int) -> Forward:
        return _recorded(network, torch.zeros(batch, spec.input_channels, *spec.input_size[::-1]).cuda(), half)

    def forward(inputs: Sequence[Image]) -> list[Outputs]:
        batches = (inputs[start : start + LARGEST_BATCH] for start in range(0, len(inputs), LARGEST_BATCH))
        return [reply for batch in batches for reply in graph(1 << (len(batch) - 1).bit_length())(batch)]

    graph(1)  # so that a card that can't run it says so now
    return forward


def _recorded(network: nn.Module, slots: Tensor, half: bool) -> Forward:
    def compute() -> dict[str, Tensor]:
        with torch.no_grad(), true_float32(), torch.autocast("cuda", torch.float16, half, cache_enabled=False):
            return {name: output.float() for name, output in network(slots).items()}

    compute()  # libraries choose their kernels at the first call, which can't be recorded
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        outputs = compute()

    def forward(inputs: Sequence[Image]) -> list[Outputs]:
        slots[: len(inputs)] = torch.from_numpy(np.stack(inputs))
        graph.replay()
        arrays = {name: output[: len(inputs)].cpu().numpy() for name, output in outputs.items()}
        return [{name: array[row] for name, array in arrays.items()} for row in range(len(inputs))]

    return forward
