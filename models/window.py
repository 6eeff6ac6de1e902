"""The map between a source image and a network's input. Training and analysis both look through it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from models.arrays import SQUARE, Image, PixelSize, Points
from models.geometry import Circle
from models.masks import fill

Size = tuple[int, int]
"""Width and height."""


@dataclass(frozen=True)
class Window:
    """An affine view: the source point `centre` is in the middle, and `linear` turns source steps into its steps."""

    centre: Points
    linear: Points
    size: Size

    @classmethod
    def whole(cls, image: Image, size: Size) -> Self:
        """All of the image, stretched to fit."""
        extent = np.array(image.shape[::-1])
        return cls(extent / 2, np.diag(size / extent), size)

    @classmethod
    def about(cls, ring: Points, margin: float, size: Size) -> Self:
        """The ring's bounds with a margin (a share of their extent) all round, stretched to fit."""
        low, high = ring.min(axis=0), ring.max(axis=0)
        return cls((low + high) / 2, np.diag(size / ((high - low) * (1 + 2 * margin))), size)

    @classmethod
    def fitting(cls, ring: Points, size: Size, pixel_size: PixelSize = SQUARE) -> Self:
        """The ring as large as it fits, in square pixels."""
        low, high = ring.min(axis=0), ring.max(axis=0)
        zoom = (size / ((high - low) * pixel_size)).min()
        return cls((low + high) / 2, np.diag(pixel_size) * zoom, size)

    @classmethod
    def around(cls, circle: Circle, d_over_l: float, size: Size, pixel_size: PixelSize = SQUARE) -> Self:
        """The square whose side is the circle's diameter over `d_over_l`, in square pixels."""
        zoom = size[0] * d_over_l / circle.diameter
        return cls(np.array([circle.x, circle.y]) / pixel_size, np.diag(pixel_size) * zoom, size)

    def from_source(self, points: Points) -> Points:
        return np.asarray((points - self.centre) @ self.linear.T + np.divide(self.size, 2))

    def to_source(self, points: Points) -> Points:
        return np.asarray((points - np.divide(self.size, 2)) @ np.linalg.inv(self.linear).T + self.centre)

    def resized(self, size: Size) -> Self:
        """The same view on another grid, such as a network's coarser output."""
        return type(self)(self.centre, np.diag(np.divide(size, self.size)) @ self.linear, size)

    def mirrored(self) -> Self:
        return type(self)(self.centre, np.diag([-1, 1]) @ self.linear, self.size)

    def carry(self, seen: Image, other: "Window") -> Image:
        """What was seen through this window, on a grid of any size, as another window would see it."""
        grid = self.resized((seen.shape[1], seen.shape[0]))
        return Window(grid.from_source(other.centre), other.linear @ np.linalg.inv(grid.linear), other.size).sample(
            seen
        )

    def sample(self, image: Image) -> Image:
        """What the window sees, in floats, with 0 beyond the image. Smoothing first keeps speckle from aliasing."""
        steps = 1 / np.linalg.norm(self.linear, axis=0)
        sigma = np.sqrt(np.maximum(steps**2 - 1, 0.01)) * 0.4
        corners = self.to_source(np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * self.size)
        extent = np.array(image.shape[::-1])
        low = np.clip(corners.min(axis=0) - 4 * sigma - 2, 0, extent - 1).astype(int)
        high = np.clip(corners.max(axis=0) + 4 * sigma + 2, low + 1, extent).astype(int)
        part = image[low[1] : high[1], low[0] : high[0]].astype(np.float32)
        smooth = cv2.GaussianBlur(part, (0, 0), sigmaX=sigma[0], sigmaY=sigma[1])
        shift = self.from_source(low + 0.5) - 0.5  # OpenCV counts from pixel centres
        return cv2.warpAffine(smooth, np.column_stack([self.linear, shift]), self.size, flags=cv2.INTER_LINEAR)

    def mask(self, rings: Iterable[Points]) -> Image:
        return fill((self.from_source(ring) for ring in rings), self.size[::-1])
