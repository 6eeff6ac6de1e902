"""Losses in which NaN means "not labelled", so that each set teaches only what it knows."""

from torch import Tensor
from torch.nn import functional


def score_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy, summed over the scores and averaged over the batch."""
    known = ~targets.isnan()
    smoothed = targets.nan_to_num() * 0.96 + 0.02
    return functional.binary_cross_entropy_with_logits(logits, smoothed, known.float(), reduction="sum") / len(logits)


def mask_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """For each channel, cross-entropy plus Dice. Dice is per image, so a small lesion counts as much as a large one."""
    known, truth = (~targets.isnan()).float(), targets.nan_to_num()
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, known, reduction="none").mean((0, 2, 3))
    predicted, size = logits.sigmoid() * known, truth.sum((2, 3))
    dice = 2 * (predicted * truth).sum((2, 3)) / (predicted.sum((2, 3)) + size + 1e-3)
    return 3 * entropy + ((1 - dice) * (size > 0)).mean(0) * 1.5


def box_loss(predicted: Tensor, targets: Tensor) -> Tensor:
    """L1 over the cells inside lesions, each image counting once."""
    known = ~targets.isnan()
    error = ((predicted - targets.nan_to_num()).abs() * known).sum((1, 2, 3))
    return (error / known[:, 0].sum((1, 2)).clamp(min=1)).mean()
