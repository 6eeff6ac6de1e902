"""Telling colour over the tissue from a tint and from coloured writing, and taking a tint off.

A tint gives each brightness one colour. Flow, elastography and contrast beside a grey view don't: they leave patches
whose colour isn't the one that the rest of the tissue has at that brightness. Text and calipers do too, but in strokes
too thin to be patches, while banners, logos and colour bars lie beside the scan.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from node.images.photometric import Frame

Mask = NDArray[np.bool_]

# Colour is judged on a shrunk copy, on which writing is thinner than _STROKE, less a margin where the banners are.
_ROWS = 224
_LEAST_SHRINK = 1.7
_STROKE = np.ones((3, 3), np.uint8)
_MARGIN = 0.1

_LIT = 16
_SPECKLE = 2
_LEAST_TISSUE_SHARE = 0.02
_BAND = 16
_NEUTRAL_CHROMA = 5
_TINTED_SHARE = 0.8
_STRONG_TINT_CHROMA = 15
_FOREIGN_CHROMA = 20

# A solid cursor or marker is a small patch too, but scanners keep red and blue for flow, so less of those is enough.
_PATCH_SHARE = 0.005
_RED_OR_BLUE_SHARE = 0.0008


@dataclass(frozen=True)
class Colouring:
    """`overlay` is whether colour lies over the tissue. `tint` is the tissue's own chroma, None if there is none."""

    grey: Frame
    overlay: bool = False
    tint: float | None = 0.0


def separate_colour(pane: Frame) -> Colouring:
    if pane.ndim == 2:
        return Colouring(pane)
    grey = cast(Frame, cv2.cvtColor(pane, cv2.COLOR_RGB2GRAY))
    rgb = _middle(pane)
    converted = cast(Frame, cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb))
    luma, chroma = converted[..., 0], converted[..., 1:].astype(np.float32) - 128
    strength = np.hypot(chroma[..., 0], chroma[..., 1])
    speckled = cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, _STROKE) >= _SPECKLE  # unlike a screen's plain background
    lit = _patches(speckled & ((luma >= _LIT) | (strength > _FOREIGN_CHROMA)))
    scan = _scan_area(lit)
    tissue = lit & scan
    if tissue.mean() < _LEAST_TISSUE_SHARE:
        return Colouring(grey, tint=None)
    # A tint is faint in the dark, so there it takes less chroma to be one.
    coloured = strength >= np.minimum(luma / 8, _NEUTRAL_CHROMA)
    if coloured[tissue].mean() < _TINTED_SHARE:
        return Colouring(grey, _is_overlay(rgb, scan & (strength > _FOREIGN_CHROMA)))

    typical, brightest = _tint_curve(converted, tissue & coloured)
    red, blue = (np.interp(luma, [0, *typical[:, 0]], [0, *typical[:, axis]]) for axis in (1, 2))
    foreign = np.hypot(chroma[..., 0] - red, chroma[..., 1] - blue) > _FOREIGN_CHROMA
    # Most tints darken grey by dimming some primaries. The strongest primary of the brightest tissue tells by how much.
    gain = float(np.median(rgb[brightest].max(axis=1) / np.maximum(luma[brightest], 1)))
    untinted = cast(Frame, cv2.convertScaleAbs(grey, alpha=gain))
    return Colouring(untinted, _is_overlay(rgb, scan & coloured & foreign), float(np.median(strength[tissue])))


def is_contrast_view(pane: Colouring, screen: Sequence[Colouring]) -> bool:
    """A scanner tints all its B-mode panes alike, so a strongly tinted pane beside a grey one is something else."""
    tints = [each.tint for each in screen if each.tint is not None]
    return pane.tint is not None and pane.tint > _STRONG_TINT_CHROMA and min(tints) < _NEUTRAL_CHROMA


def _tint_curve(converted: Frame, tissue: Mask) -> tuple[NDArray[np.float64], Mask]:
    """The tissue's luma and chroma in each band of brightness, and where its brightest band lies.

    A tint changes gradually. A band whose colour leaps from the one below is an overlay brighter than the tissue.
    """
    curve: list[NDArray[np.float64]] = []
    brightest, levels = tissue, converted[..., 0] // _BAND
    for level in np.flatnonzero(np.bincount(levels[tissue]) > 0.002 * tissue.sum()):
        band = tissue & (levels == level)
        typical = np.median(converted[band], axis=0) - [0, 128, 128]
        if curve:
            # Between no colour at all, as tints end in white, and the last band's grown in step with the brightness.
            onward = np.linspace(0, typical[0] / max(curve[-1][0], _LIT), 16)[:, None] * curve[-1][1:]
            if np.linalg.norm(onward - typical[1:], axis=1).min() > _FOREIGN_CHROMA:
                continue
        curve.append(typical)
        brightest = band
    return np.array(curve), brightest


def _middle(pane: Frame) -> Frame:
    rows, columns = pane.shape[:2]
    shrink = max(rows / _ROWS, _LEAST_SHRINK)
    width, height = max(round(columns / shrink), 1), max(round(rows / shrink), 1)
    small = cv2.resize(pane, (width, height), interpolation=cv2.INTER_NEAREST)
    top, left = int(height * _MARGIN), int(width * _MARGIN)
    return cast(Frame, np.ascontiguousarray(small[top : height - top, left : width - left]))


def _scan_area(lit: Mask) -> Mask:
    """The hull of the large lit areas. It takes in the dark vessels between them, where the flow is."""
    contours, _ = cv2.findContours(lit.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    scan = np.zeros(lit.shape, np.uint8)
    if contours:
        largest = max(map(cv2.contourArea, contours))
        large = [contour for contour in contours if cv2.contourArea(contour) >= largest / 4]
        cv2.fillConvexPoly(scan, cv2.convexHull(np.concatenate(large)), 1)
    return scan.astype(bool)


def _patches(mask: Mask) -> Mask:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _STROKE).astype(bool)


def _is_overlay(rgb: Frame, foreign: Mask) -> bool:
    patches = _patches(foreign)
    red, green, blue = rgb[patches].T
    red_or_blue = np.count_nonzero(np.maximum(red, blue) > 1.6 * green)
    return bool(patches.mean() > _PATCH_SHARE or red_or_blue / patches.size > _RED_OR_BLUE_SHARE)
