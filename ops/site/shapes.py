"""Outlines from the masks and boxes that labelling tools write."""

import cv2
import numpy as np

from models.arrays import Image, Points
from models.geometry import area

_SPECK = 9
"""Pixels. A brush leaves such parts behind."""


def rings_of(mask: Image) -> list[Points]:
    """OpenCV traces through pixel centres, so the mask is enlarged first to keep the outline at its edge."""
    large = cv2.resize(mask.astype(np.uint8), None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST)
    contours, _ = cv2.findContours(large, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return [ring for contour in contours if area(ring := (contour.reshape(-1, 2) + 0.5) / 4) > _SPECK]


def ellipse_in(x: float, y: float, width: float, height: float) -> Points:
    turns = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    return np.column_stack([x + width * (1 + np.cos(turns)) / 2, y + height * (1 + np.sin(turns)) / 2])
