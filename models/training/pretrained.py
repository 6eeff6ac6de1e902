"""Published weights to start an encoder from. Only training downloads anything."""

import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from models.errors import ModelError
from models.networks.encoders import TOKEN, ResNetEncoder, TransformerEncoder

REPOSITORIES = {
    "resnet10": "timm/resnet18.a1_in1k",  # the first block of each stage
    "resnet18": "timm/resnet18.a1_in1k",
    "resnet50": "timm/resnet50.a1_in1k",
    "dinov2-small": "facebook/dinov2-small",
}
DINO_NAMES = {
    "norm1": "norm1",
    "norm2": "norm2",
    "attn.out_proj": "attention.output.dense",
    "mlp.linear1": "mlp.fc1",
    "mlp.linear2": "mlp.fc2",
}


def load_pretrained(encoder: ResNetEncoder | TransformerEncoder, backbone: str) -> dict[str, float]:
    """Fill the encoder, and give the depth (0 to 1) of each parameter that was filled."""
    try:
        published = load_file(hf_hub_download(REPOSITORIES[backbone], "model.safetensors"))
    except LocalEntryNotFoundError as error:
        raise ModelError(f"Training starts from {REPOSITORIES[backbone]}: let it reach huggingface.co once.") from error
    layers = _dino(encoder, published) if isinstance(encoder, TransformerEncoder) else _resnet(encoder, published)
    encoder.load_state_dict({name: value for layer in layers for name, value in layer.items()}, strict=False)
    return {name: index / (len(layers) - 1) for index, layer in enumerate(layers) for name in layer}


def _grey(colour: Tensor, channels: int) -> Tensor:
    """First-layer filters for a grey image. Further channels start out ignored."""
    return functional.pad(colour.sum(dim=1, keepdim=True), (0, 0, 0, 0, 0, channels - 1))


def _resnet(encoder: ResNetEncoder, published: dict[str, Tensor]) -> list[dict[str, Tensor]]:
    stem = {name: value for name, value in published.items() if name.startswith("bn1.")}
    stem["conv1.weight"] = _grey(published["conv1.weight"], encoder.conv1.in_channels)
    return [stem] + [
        {f"layers.{stage}.{name}": published[f"layer{stage + 1}.{name}"] for name in layer.state_dict()}
        for stage, layer in enumerate(encoder.layers)
    ]


def _dino(encoder: TransformerEncoder, published: dict[str, Tensor]) -> list[dict[str, Tensor]]:
    positions = published["embeddings.position_embeddings"]
    square = positions[:, 1:].transpose(1, 2).reshape(1, TOKEN, 37, 37)
    projection = "embeddings.patch_embeddings.projection"
    layers = [
        {
            "patches.weight": _grey(published[f"{projection}.weight"], encoder.patches.in_channels),
            "patches.bias": published[f"{projection}.bias"],
            "positions": functional.interpolate(square, encoder.grid, mode="bicubic").flatten(2).transpose(1, 2),
            "summary": published["embeddings.cls_token"] + positions[:, :1],
        }
    ]
    for index in range(len(encoder.blocks)):
        theirs = f"encoder.layer.{index}"
        block = {f"scale{n}": published[f"{theirs}.layer_scale{n}.lambda1"] for n in (1, 2)}
        for part in ("weight", "bias"):
            block |= {f"{ours}.{part}": published[f"{theirs}.{name}.{part}"] for ours, name in DINO_NAMES.items()}
            block[f"attn.qkv.{part}"] = torch.cat(
                [published[f"{theirs}.attention.attention.{role}.{part}"] for role in ("query", "key", "value")]
            )
        layers.append({f"blocks.{index}.{name}": value for name, value in block.items()})
    return layers
