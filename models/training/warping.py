"""Smooth random warps of a whole batch, as breathing and the probe's pressure would make."""

import torch
from torch import Tensor
from torch.nn import functional

SHARE = 0.75
SAMPLING = {"image": "bicubic", "boxes": "nearest"}
"""Bilinear would blur the speckle, and mix one lesion's box with another's."""


def warped(batch: dict[str, Tensor], strength: float) -> dict[str, Tensor]:
    """Each sample's image and maps moved alike. `strength` is the moves' standard deviation, in half sides."""
    count, device = len(batch["image"]), batch["image"].device
    moves = torch.randn(count, 2, 4, 4, device=device) * strength
    moves *= torch.rand(count, 1, 1, 1, device=device) < SHARE
    still = torch.eye(2, 3, device=device).expand(count, 2, 3)

    def warp(name: str, planes: Tensor) -> Tensor:
        grid = functional.affine_grid(still, list(planes.shape), align_corners=False)
        grid += functional.interpolate(moves, planes.shape[2:], mode="bicubic").permute(0, 2, 3, 1)
        return functional.grid_sample(planes.float(), grid, SAMPLING.get(name, "bilinear"), "border", False)

    return {name: warp(name, value) if value.ndim == 4 else value for name, value in batch.items()}
