"""A finding on its image, and whether two of them are one frozen view saved twice."""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from models.findings import Caliper, Finding, Region
from node.images.frames import read_frames
from node.results.sources import Source

MIN_OVERLAP = 0.5
MIN_LIKENESS = 0.8
MARGIN = 48
MARK_CONTRAST = 60
"""The grey levels by which a caliper or a letter stands out from the tissue round it, as speckle seldom does."""


@dataclass(frozen=True, eq=False)
class View:
    source: Source
    finding: Finding

    @classmethod
    def measured(cls, source: Source, finding: Finding) -> "View":
        """The view with its calipers as the SR will hold them, so that every object shows the same millimetres."""
        view = cls(source, finding)
        scale = view.region.mm_per_pixel if view.region else None
        return cls(source, replace(finding, calipers=tuple(_stored(caliper, scale) for caliper in finding.calipers)))

    @property
    def region(self) -> Region | None:
        regions = self.source.image.result.regions
        return regions[self.finding.region] if self.finding.region < len(regions) else None

    @property
    def mm(self) -> float | None:
        return max((caliper.mm for caliper in self.finding.calipers if caliper.mm is not None), default=None)

    @cached_property
    def points(self) -> NDArray[np.float64]:
        shapes = [*self.finding.outlines, *(caliper.points for caliper in self.finding.calipers)]
        return np.concatenate(shapes, dtype=np.float64)

    @cached_property
    def box(self) -> NDArray[np.float64]:
        """The top-left and bottom-right corners."""
        return np.array([self.points.min(axis=0), self.points.max(axis=0)])

    @cached_property
    def key(self) -> str:
        """Changes with anything that a reader would judge, so that an acceptance never passes to another finding."""
        finding = self.finding
        scores = sorted((name, f"{score:.2f}") for name, score in finding.scores.items())
        facts = (self.source.uid, finding.frame, finding.kind, finding.side, finding.assessment, scores)
        sizes = [caliper.mm for caliper in finding.calipers]
        text = f"{facts} {sizes} {finding.algorithm.weights_sha256} {self.points.round(1).tolist()}"
        return hashlib.sha256(text.encode()).hexdigest()[:20]

    @cached_property
    def _speckle(self) -> tuple[NDArray[np.int64], NDArray[np.float16]]:
        """The corners of the finding's surroundings, and their fine texture, which is NaN where a mark is drawn."""
        (frame,) = read_frames(self.source.image.path, [self.finding.frame])
        corners = np.clip([self.box[0] - MARGIN, self.box[1] + MARGIN], 0, frame.shape[1::-1]).astype(np.int64)
        (x0, y0), (x1, y1) = corners
        crop = frame[y0:y1, x0:x1]
        grey = (cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY) if crop.ndim == 3 else crop).astype(np.float32)
        smooth = cv2.blur(grey, (8, 8))
        marks = cv2.dilate((grey - smooth > MARK_CONTRAST).astype(np.uint8), np.ones((9, 9), np.uint8))
        return corners, np.where(marks, np.nan, np.clip(cv2.blur(grey, (2, 2)) - smooth, -4, 4)).astype(np.float16)

    def is_twin_of(self, other: "View") -> bool:
        """Whether this is the other's frozen frame saved again, as with and without the sonographer's calipers.

        Place and size don't tell: a sonographer centres every lesion. The speckle does, since it changes as soon as
        the probe moves.
        """
        if (self.finding.kind, self.source.shape) != (other.finding.kind, other.source.shape):
            return False
        if self.source is other.source or {self.finding.side, other.finding.side} == {"left", "right"}:
            return False
        low, high = np.maximum(self.box[0], other.box[0]), np.minimum(self.box[1], other.box[1])
        shared = np.prod(np.maximum(high - low, 0))
        if shared < MIN_OVERLAP * (sum(np.prod(view.box[1] - view.box[0]) for view in (self, other)) - shared):
            return False
        return self.likeness(other) >= MIN_LIKENESS

    def likeness(self, other: "View") -> float:
        """1 where the speckle round both findings is the same, and about 0 where it is unrelated or there is none."""
        (own, _), (others, _) = speckles = self._speckle, other._speckle
        low, high = np.maximum(own[0], others[0]), np.minimum(own[1], others[1])
        first, second = (
            texture[low[1] - y : high[1] - y, low[0] - x : high[0] - x].astype(np.float32)
            for ((x, y), _), texture in speckles
        )
        return float(2 * np.nansum(first * second) / max(np.nansum(first**2 + second**2), 1))


def _stored(caliper: Caliper, scale: tuple[float, float] | None) -> Caliper:
    """SCOORD holds 32-bit floats. Millimetres keep three digits or more, so that rounding never costs over 0.5%."""
    (x0, y0), (x1, y1) = np.asarray(caliper.points, np.float32).tolist()
    mm = None
    if scale is not None and caliper.mm is not None:
        mm = math.hypot((x1 - x0) * scale[0], (y1 - y0) * scale[1])
        mm = round(mm, 1 if mm >= 10 else 2)
    return Caliper(caliper.name, ((x0, y0), (x1, y1)), mm)
