"""CUDA graphs give what plain torch gives, whatever the size of the batch and whatever ran before."""

import numpy as np
import pytest
import torch

from models.bundle import Bundle, Inference, Metadata
from models.networks.spec import CLASSES, REGION_MAPS, CharacterSpec, DiagnosisSpec, NetworkSpec
from models.networks.weights import build_network, bundled
from models.runtime.eager import in_torch
from models.runtime.graphed import LARGEST_BATCH, in_cuda_graphs

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

SMALL = {"backbone": "resnet10", "depth": 2, "input_size": (56, 56), "width": 16}
SPECS = {
    "transformer": NetworkSpec(**SMALL | {"backbone": "dinov2-small"}, maps=("one",), scores=("one",)),
    "diagnosis": NetworkSpec(
        **SMALL, maps=REGION_MAPS, scores=CLASSES, diagnosis=DiagnosisSpec(classes=("hydronephrosis",))
    ),
    "character": NetworkSpec(
        **SMALL, input_channels=7, maps=(), scores=("one",), character=CharacterSpec(frames=3, factors=True)
    ),
}


def untrained(spec) -> Bundle:
    torch.manual_seed(0)
    return bundled(build_network(spec), Metadata(name="test", version="0", description=""), Inference(network=spec))


@pytest.mark.parametrize("spec", SPECS.values(), ids=SPECS)
def test_every_batch_size_agrees_with_plain_torch(spec):
    bundle, rng = untrained(spec), np.random.default_rng(0)
    served, plain = in_cuda_graphs(bundle), in_torch(bundle)
    sizes = (4, 3, 1, 0, LARGEST_BATCH + 3)
    batches = [list(rng.standard_normal((size, spec.input_channels, 56, 56), np.float32)) for size in sizes]
    replies = [reply for batch in batches for reply in served(batch)]  # a later batch mustn't overwrite an earlier
    for ours, theirs in zip(replies, plain([one for batch in batches for one in batch]), strict=True):
        assert ours.keys() == theirs.keys()
        for name in ours.keys() & {"maps", "scores", "image"}:
            np.testing.assert_allclose(ours[name], theirs[name], atol=0.01)
