"""Telling colour over the tissue from a tint and from coloured writing, and taking a tint off.

A tint gives each brightness one colour. Flow, elastography and contrast beside a grey view don't: they leave patches
whose colour isn't the one that the rest of the tissue has at that brightness. Text and calipers do too, but in strokes
too thin to be patches, and banners and logos lie at the edge.
"""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from node.images.photometric import Frame

_HEIGHT = 256
"""Colour is judged on a copy with this many rows, so that the sizes below are shares of the pane."""
_EDGE = 0.1
_STROKE = np.ones((3, 3), np.uint8)
_PATCH_SHARE = 0.001
_LIT = 16
_BAND = 16
_NEUTRAL_CHROMA = 5
_FOREIGN_CHROMA = 20
_STRONG_TINT_CHROMA = 15


@dataclass(frozen=True)
class Colouring:
    """`overlay` is whether colour lies over the tissue, and `tint` the tissue's own chroma: 0 for pure grey."""

    grey: Frame
    overlay: bool = False
    tint: float = 0.0


def separate_colour(pane: Frame) -> Colouring:
    if pane.ndim == 2:
        return Colouring(pane)
    grey = cast(Frame, cv2.cvtColor(pane, cv2.COLOR_RGB2GRAY))
    middle = _middle(pane)
    converted = cv2.cvtColor(middle, cv2.COLOR_RGB2YCrCb)
    luma, chroma = converted[..., 0], converted[..., 1:].astype(np.float32) - 128
    strength = np.hypot(chroma[..., 0], chroma[..., 1])
    tissue = _patches(luma >= _LIT)
    if not tissue.any():
        return Colouring(grey)
    if np.mean(strength[tissue] < _NEUTRAL_CHROMA) > 1 / 3:
        return Colouring(grey, _is_overlay(strength))

    band = luma // _BAND
    bands = [each for each in np.unique(band[tissue]) if np.mean(band[tissue] == each) > 0.002]
    typical = np.array([np.median(converted[tissue & (band == each)], axis=0) for each in bands]) - [0, 128, 128]
    expected = [np.interp(luma, [0, *typical[:, 0]], [0, *typical[:, axis]]) for axis in (1, 2)]
    overlay = _is_overlay(np.hypot(chroma[..., 0] - expected[0], chroma[..., 1] - expected[1]))
    # Most tints darken grey by dimming some primaries. The strongest primary of the brightest tissue tells by how much.
    brightest = tissue & (band == bands[-1])
    gain = float(np.median(middle[brightest].max(axis=1) / luma[brightest]))
    return Colouring(cast(Frame, cv2.convertScaleAbs(grey, alpha=gain)), overlay, float(np.median(strength[tissue])))


def is_contrast_view(pane: Colouring, screen: list[Colouring]) -> bool:
    """A scanner tints all its B-mode panes alike, so a strongly tinted pane beside a grey one is something else."""
    return pane.tint > _STRONG_TINT_CHROMA and any(other.tint < _NEUTRAL_CHROMA for other in screen)


def _middle(pane: Frame) -> Frame:
    rows, columns = pane.shape[:2]
    width = min(max(round(columns * _HEIGHT / rows), _HEIGHT // 4), _HEIGHT * 4)
    small = cv2.resize(pane, (width, _HEIGHT), interpolation=cv2.INTER_NEAREST)
    top, left = round(_HEIGHT * _EDGE), round(width * _EDGE)
    return cast(Frame, np.ascontiguousarray(small[top:-top, left:-left]))


def _patches(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _STROKE).astype(bool)


def _is_overlay(deviation: NDArray[np.floating]) -> bool:
    return bool(_patches(deviation > _FOREIGN_CHROMA).mean() > _PATCH_SHARE)
