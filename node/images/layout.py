"""How the scanner's screen divides into 2D tissue panes, each with its own scale."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.tag import BaseTag, Tag

from models.findings import Region
from node.images import calibration
from node.images.calibration import Scale, agree, calibrate_by_spacing, calibrate_region, pixel_aspect
from node.images.regions import Box, ScreenRegion, area, overlap, read_regions, share_inside

OVERRUN_PIXELS = 2
"""Many scanners end a region one past its last pixel. Much more means that the image was shrunk after capture."""

MAX_REGIONS = 64
"""A quad screen with flow and traces has about a dozen."""

_MOST = 0.9
_SAME_SCALE = 0.001


@dataclass(frozen=True)
class Window:
    """Where a pane lies on every frame.

    `covered` has the parts of it that belong to a trace or to a pane at another scale. `flow` is whether the header
    puts colour flow over it.
    """

    region: Region
    aspect: float = 1.0
    covered: tuple[Box, ...] = ()
    flow: bool = False

    def crop(self, frame: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """A copy of the pane's pixels, with the covered parts black so that nothing is measured on them."""
        left, top, right, bottom = self.region.box
        pixels = frame[top : bottom + 1, left : right + 1].copy()
        for x0, y0, x1, y1 in self.covered:
            pixels[y0 - top : y1 - top + 1, x0 - left : x1 - left + 1] = 0
        return pixels


@dataclass(frozen=True)
class _Candidate:
    box: Box
    scale: Scale | None
    disputed: bool = False


def find_windows(header: Dataset, size: tuple[int, int], damaged: Collection[BaseTag] = ()) -> list[Window]:
    """The 2D tissue panes from left to right. There are none on a screen that holds only traces."""
    screen = (0, 0, size[0] - 1, size[1] - 1)
    regions = read_regions(header)
    two_d = [region for region in regions if region.is_tissue or region.is_flow]
    if not two_d and any(region.is_trace for region in regions):
        return []
    if doubt := _doubt(regions, two_d, screen, damaged):
        aspect = pixel_aspect(header, two_d[0].mm_per_pixel if two_d else None)
        return [Window(Region(screen, None, doubt), aspect, flow=any(region.is_flow for region in regions))]
    if not regions:
        return [Window(calibrate_by_spacing(header, screen), pixel_aspect(header, None))]

    panes = _distinct([_Candidate(overlap(each.box, screen), each.mm_per_pixel) for each in two_d if each.box])
    traces = [region.box for region in regions if region.is_trace and region.box]
    flows = [region.box for region in regions if region.is_flow and region.box]
    windows = []
    for pane in sorted(panes, key=lambda pane: pane.box):
        foreign = traces + [other.box for other in panes if other is not pane and not _same_scale(pane, other)]
        # A pane that lies within another region is an inset, drawn on top of it.
        covered = [overlap(pane.box, box) for box in foreign if 0 < share_inside(pane.box, box) < _MOST]
        region = calibrate_region(header, pane.box, pane.scale, two_d)
        if pane.disputed:
            region = Region(pane.box, None, calibration.REGIONS_DISAGREE)
        flow = any(max(share_inside(box, pane.box), share_inside(pane.box, box)) > 0.25 for box in flows)
        windows.append(Window(region, pixel_aspect(header, pane.scale), tuple(covered), flow))
    return windows


def _doubt(
    regions: Sequence[ScreenRegion], two_d: Sequence[ScreenRegion], screen: Box, damaged: Collection[BaseTag]
) -> str | None:
    """Why the regions can't be trusted to say where the panes are, if so. One stale region makes them all stale."""
    if Tag("SequenceOfUltrasoundRegions") in damaged or len(regions) > MAX_REGIONS:
        return calibration.DAMAGED_REGIONS
    for box in (region.box for region in regions if region.box):
        if max(box[2] - screen[2], box[3] - screen[3], -box[0], -box[1]) > OVERRUN_PIXELS:
            return calibration.OUTSIDE_IMAGE
    if any(region.box is None or not area(overlap(region.box, screen)) for region in two_d):
        return calibration.DAMAGED_REGIONS
    return calibration.NOT_IN_CENTIMETRES if regions and not two_d else None


def _distinct(candidates: Sequence[_Candidate]) -> list[_Candidate]:
    """One candidate for each pane. Scanners repeat a pane for its colour box, or draw one region round several."""
    panes: list[_Candidate] = []
    for new in sorted(candidates, key=lambda candidate: -area(candidate.box)):
        if _is_frame_round(new, candidates):
            continue
        outer = next((pane for pane in panes if share_inside(new.box, pane.box) >= _MOST), None)
        if outer is None:
            panes.append(new)
        elif new.scale and not _same_scale(new, outer):
            if area(new.box) < area(outer.box) / 2:
                panes.append(new)  # a small view at its own scale, set into a zoomed one
            else:
                panes[panes.index(outer)] = replace(outer, disputed=True)
    return panes


def _is_frame_round(outer: _Candidate, candidates: Sequence[_Candidate]) -> bool:
    """Whether a region merely surrounds the real panes: it has no units and they do, or two of them share it out."""
    inner = [each for each in candidates if each is not outer and share_inside(each.box, outer.box) >= _MOST]
    if outer.scale is None and any(each.scale for each in inner):
        return True
    return any(
        max(share_inside(one.box, other.box), share_inside(other.box, one.box)) < 1 - _MOST
        and area(one.box) + area(other.box) > area(outer.box) / 2
        for one, other in combinations(inner, 2)
    )


def _same_scale(one: _Candidate, other: _Candidate) -> bool:
    return bool(one.scale and other.scale and agree(one.scale, other.scale, _SAME_SCALE))
