"""The dark, rounded places of a frame: cysts, but also pyramids, the renal pelvis, vessels and the gallbladder."""

import cv2
import numpy as np

from models.arrays import Image, Points
from models.geometry import Circle
from models.masks import fill

CELLS = 6
"""To a diameter, on the grid that each size is sought on."""


def dark_spots(pixels: Image, region: Points, diameters: Image) -> dict[Circle, float]:
    """Each with its contrast, highest first. That is against the dimmest side of its rim, so that no shadow wins."""
    turns = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    rim = np.rint(0.7 * CELLS * np.column_stack([np.cos(turns), np.sin(turns)])).astype(int)
    spots = []
    for diameter in diameters:
        step = max(diameter / CELLS, 1)
        small = cv2.resize(pixels, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
        grey = cv2.GaussianBlur(np.log(small + np.float32(15)), (0, 0), 0.8)
        around = np.sort([np.roll(grey, shift, (0, 1)) for shift in rim], axis=0)[:4].mean(axis=0)
        contrast = (around - cv2.dilate(grey, np.ones((3, 3)))) * fill([region / step], small.shape)
        for row, column in np.argwhere((contrast == cv2.dilate(contrast, np.ones((5, 5)))) & (contrast > 0)):
            spots.append((contrast[row, column], Circle((column + 0.5) * step, (row + 0.5) * step, CELLS * step)))
    return {spot: float(depth) for depth, spot in sorted(spots, key=lambda pair: -pair[0])}
