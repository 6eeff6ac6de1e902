"""Outlines from the masks and boxes that labelling tools write."""

import numpy as np

from models.arrays import Image, Points
from models.geometry import area, rings_of

_SPECK = 9
"""Pixels. A brush leaves such parts behind."""


def painted_rings(mask: Image) -> list[Points]:
    return [ring for ring in rings_of(mask) if area(ring) > _SPECK]


def ellipse_in(x: float, y: float, width: float, height: float) -> Points:
    turns = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    return np.column_stack([x + width * (1 + np.cos(turns)) / 2, y + height * (1 + np.sin(turns)) / 2])
