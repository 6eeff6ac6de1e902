"""Backbones from MONAI's blocks. Each gives feature maps from fine (a quarter of the input) to coarse."""

import torch
from monai.networks.blocks import Convolution, MLPBlock, SABlock
from monai.networks.nets import resnet10, resnet18, resnet50
from torch import Tensor, nn

from models.networks.spec import NetworkSpec

PATCH = 14
TOKEN = 384
RESNETS = {"resnet10": (resnet10, 64), "resnet18": (resnet18, 64), "resnet50": (resnet50, 256)}


class ResNetEncoder(nn.Module):
    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        make, widest = RESNETS[spec.backbone]
        net = make(spatial_dims=2, conv1_t_stride=2, bias_downsample=False, n_input_channels=spec.input_channels)
        self.conv1, self.bn1, self.maxpool = net.conv1, net.bn1, net.maxpool
        self.layers = nn.ModuleList([net.layer1, net.layer2, net.layer3, net.layer4][: spec.depth])
        self.channels = [widest * 2**stage for stage in range(len(self.layers))]

    def forward(self, image: Tensor) -> list[Tensor]:
        features = [self.maxpool(self.bn1(self.conv1(image)).relu())]
        for layer in self.layers:
            features.append(layer(features[-1]))
        return features[1:]


class Block(nn.Module):
    """A transformer block with DINOv2's layer scales, which MONAI's own lacks."""

    def __init__(self, drop: float) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(TOKEN, eps=1e-6), nn.LayerNorm(TOKEN, eps=1e-6)
        self.attn = SABlock(TOKEN, num_heads=6, qkv_bias=True)
        self.mlp = MLPBlock(TOKEN, 4 * TOKEN)
        self.scale1, self.scale2 = nn.Parameter(torch.full((TOKEN,), 0.1)), nn.Parameter(torch.full((TOKEN,), 0.1))
        self.drop = drop

    def forward(self, tokens: Tensor) -> Tensor:
        self.attn.use_flash_attention = tokens.is_cuda or not self.training  # on a CPU its backward pass is slow
        if not self.training:
            return tokens + self._change(tokens)
        # Stochastic depth that also saves the dropped samples' work.
        kept = torch.randperm(len(tokens), device=tokens.device)[: max(1, round(len(tokens) * (1 - self.drop)))]
        return tokens.index_add(0, kept, self._change(tokens[kept]), alpha=len(tokens) / len(kept))

    def _change(self, tokens: Tensor) -> Tensor:
        attended: Tensor = self.scale1 * self.attn(self.norm1(tokens))
        mixed: Tensor = self.scale2 * self.mlp(self.norm2(tokens + attended))
        return attended + mixed


class TransformerEncoder(nn.Module):
    """The first blocks of DINOv2's ViT-S/14, with a thin convolutional path beside them for the edges."""

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.grid = (spec.input_size[1] // PATCH, spec.input_size[0] // PATCH)
        self.patches = nn.Conv2d(spec.input_channels, TOKEN, PATCH, stride=PATCH)
        self.positions = nn.Parameter(torch.randn(1, self.grid[0] * self.grid[1], TOKEN) * 0.02)
        self.summary = nn.Parameter(torch.zeros(1, 1, TOKEN))
        self.blocks = nn.ModuleList(Block(drop=0.2 * index / spec.depth) for index in range(spec.depth))
        self.norms = nn.ModuleList(nn.LayerNorm(TOKEN) for _ in range(2))
        self.edges = nn.ModuleList(
            [
                nn.Sequential(convolution(spec.input_channels, 16, stride=2), convolution(16, 32, stride=2)),
                convolution(32, 64, stride=2),
            ]
        )
        self.channels = [32, 64, 2 * TOKEN]

    def forward(self, image: Tensor) -> list[Tensor]:
        tokens = self.patches(image).flatten(2).transpose(1, 2) + self.positions
        states = [torch.cat([self.summary.expand(len(tokens), -1, -1), tokens], dim=1)]
        for block in self.blocks:
            states.append(block(states[-1]))
        taps = torch.cat([self.norms[0](states[len(self.blocks) * 2 // 3]), self.norms[1](states[-1])], dim=2)
        fine = self.edges[0](image)
        return [fine, self.edges[1](fine), taps[:, 1:].transpose(1, 2).unflatten(2, self.grid)]


def convolution(before: int, after: int, stride: int = 1) -> nn.Module:
    return Convolution(2, before, after, strides=stride, act="relu", norm="batch", bias=False)


def build_encoder(spec: NetworkSpec) -> ResNetEncoder | TransformerEncoder:
    return TransformerEncoder(spec) if spec.backbone == "dinov2-small" else ResNetEncoder(spec)
