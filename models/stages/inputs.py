"""Grey values as the networks take them."""

import numpy as np

from models.arrays import Image

STRIDE = 4
"""Input pixels to one cell of a network's maps."""


def standardise(seen: Image, inside: Image | None = None) -> Image:
    """Grey values about their mean inside the scan, and black outside it, so that gain and screen count for nothing."""
    tissue = seen[inside] if inside is not None and inside.any() else seen
    shown = seen if inside is None else seen * inside
    return np.asarray((shown - tissue.mean()) / (tissue.std() + 4), np.float32)
