"""The Sequence of Ultrasound Regions as plain values (DICOM PS3.3 C.8.5.5)."""

from dataclasses import dataclass

from pydicom import Dataset

from node.images.header import integer, items, number

Box = tuple[int, int, int, int]
"""The first and last pixels, `(x0, y0, x1, y1)`, as DICOM gives a region."""

# Region Spatial Format
TWO_D, M_MODE, SPECTRAL = 1, 2, 3
# Region Data Type
UNSPECIFIED, TISSUE, COLOUR_FLOW = 0, 1, 2
# Physical Units
CENTIMETRES = 3

_CORNERS = ("RegionLocationMinX0", "RegionLocationMinY0", "RegionLocationMaxX1", "RegionLocationMaxY1")


@dataclass(frozen=True)
class ScreenRegion:
    """One item. `box` is None if it is damaged, and `mm_per_pixel` is None unless both axes are in centimetres."""

    spatial_format: int | None
    data_type: int | None
    box: Box | None
    mm_per_pixel: tuple[float, float] | None

    @property
    def is_tissue(self) -> bool:
        return self.spatial_format == TWO_D and self.data_type in (TISSUE, UNSPECIFIED, None)

    @property
    def is_flow(self) -> bool:
        return self.spatial_format == TWO_D and self.data_type == COLOUR_FLOW

    @property
    def is_trace(self) -> bool:
        return self.spatial_format in (M_MODE, SPECTRAL)


def read_regions(header: Dataset) -> list[ScreenRegion]:
    return [_region(item) for item in items(header, "SequenceOfUltrasoundRegions")]


def area(box: Box) -> int:
    return max(box[2] - box[0] + 1, 0) * max(box[3] - box[1] + 1, 0)


def overlap(one: Box, other: Box) -> Box:
    """The pixels in both boxes. Its area is 0 if there are none."""
    return max(one[0], other[0]), max(one[1], other[1]), min(one[2], other[2]), min(one[3], other[3])


def share_inside(inner: Box, outer: Box) -> float:
    return area(overlap(inner, outer)) / area(inner)


def _region(item: Dataset) -> ScreenRegion:
    x0, y0, x1, y1 = (integer(item, keyword) for keyword in _CORNERS)
    box = None if x0 is None or y0 is None or x1 is None or y1 is None else (x0, y0, x1, y1)
    in_cm = all(integer(item, f"PhysicalUnits{axis}Direction") == CENTIMETRES for axis in "XY")
    # A negative delta says which way the axis runs, which changes no length.
    across, down = (abs(number(item, f"PhysicalDelta{axis}")) * 10 for axis in "XY")
    return ScreenRegion(
        spatial_format=integer(item, "RegionSpatialFormat"),
        data_type=integer(item, "RegionDataType"),
        box=box if box and area(box) else None,
        mm_per_pixel=(across, down) if in_cm else None,
    )
