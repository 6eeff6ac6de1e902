"""A curved probe's field of view, and the way from its scan lines to a picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from models.simulation.shapes import Field, Image, Ring, to_image


@dataclass(frozen=True)
class Fan:
    """Lengths are in millimetres. Tissue is placed by x across from the probe's axis and y down from its face."""

    shape: tuple[int, int]
    mm_per_pixel: float
    probe_radius: float
    depth: float
    half_angle: float
    top_margin: float = 20.0

    @property
    def apex(self) -> tuple[float, float]:
        """The pixel position, mostly above the picture, from which the scan lines spread."""
        lift = self.probe_radius * float(np.cos(self.half_angle)) / self.mm_per_pixel
        return self.shape[1] / 2, self.top_margin - lift

    def to_pixels(self, ring: Ring) -> Ring:
        pixels: Ring = (ring + np.array([0, self.probe_radius])) / self.mm_per_pixel + self.apex
        return pixels

    def position(self, depth: Field, angle: Field) -> tuple[Field, Field]:
        radius = depth + self.probe_radius
        return radius * np.sin(angle), radius * np.cos(angle) - self.probe_radius

    def samples(self, count: int, lines: int) -> tuple[Field, Field]:
        """The depth (a column) and angle (a row) of each sample of each scan line."""
        depth = np.linspace(0, self.depth, count, dtype=np.float32)
        angle = np.linspace(-self.half_angle, self.half_angle, lines, dtype=np.float32)
        return depth[:, None], angle[None, :]

    def outline(self) -> Ring:
        """The scan's edge in pixels."""
        angle = np.linspace(-self.half_angle, self.half_angle, 32)
        ring = np.column_stack(self.position(np.repeat([0, self.depth], 32), np.concatenate([angle, angle[::-1]])))
        clipped: Ring = np.clip(self.to_pixels(ring), 0, self.shape[::-1])
        return clipped

    def scan_convert(self, grey: Field) -> Image:
        """The picture of grey levels given at `samples`."""
        count, lines = grey.shape
        x = np.arange(self.shape[1], dtype=np.float32)[None, :] + 0.5 - self.apex[0]
        y = np.arange(self.shape[0], dtype=np.float32)[:, None] + 0.5 - self.apex[1]
        row = (np.sqrt(x * x + y * y) * self.mm_per_pixel - self.probe_radius) * ((count - 1) / self.depth)
        line = (np.arctan2(x, y) / self.half_angle + 1) * ((lines - 1) / 2)
        return to_image(cv2.remap(grey.astype(np.float32), line, row, cv2.INTER_LINEAR))
