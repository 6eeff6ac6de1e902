"""Where an image's scale comes from, and when it has none. A scale is never assumed, nor taken from another image."""

import math
from collections.abc import Sequence

from pydicom import Dataset

from models.findings import Region
from node.images.header import numbers, text, values
from node.images.regions import Box, ScreenRegion

Scale = tuple[float, float]
"""Millimetres a pixel, across and down."""

FROM_REGION = "The scale is from the image's ultrasound region."
FROM_PIXEL_SPACING = "The scale is from Pixel Spacing."
NONE_GIVEN = "No scale: the image has no ultrasound region and no Pixel Spacing."
NOT_IN_CENTIMETRES = "No scale: the image has no 2D region in centimetres here."
DAMAGED_REGIONS = "No scale: the image's ultrasound regions are damaged."
OUTSIDE_IMAGE = "No scale: a region lies outside the image, which was probably resized or cropped after capture."
REGIONS_DISAGREE = "No scale: two regions give different scales for the same pixels."
NOT_A_LENGTH = "No scale: the stated size of a pixel is zero, negative or not a number."
IMPLAUSIBLE = "No scale: the stated one makes the scan under 0.5 cm or over 40 cm deep, or its pixels over 4:1."
PLACEHOLDER = "No scale: Pixel Spacing is a placeholder: 1 by 1, or a screen's or printer's dots per inch."
DERIVED_SPACING = "No scale: the image is derived, so it may have been resampled since its Pixel Spacing was set."
DERIVED_DISAGREES = "No scale: the image is derived, and its region and its pixel spacing disagree."

DEPTH_MM = (5, 400)
MAX_PIXEL_ASPECT = 4
AGREEMENT = 0.02
"""Pixel Spacing is often the region's scale rounded to two digits."""

# A converter that wraps a JPEG or a TIFF writes that file's nominal dots per inch as its Pixel Spacing.
_PLACEHOLDER_MM = (1, 25.4 / 72, 25.4 / 96, 25.4 / 300)
_EXACTLY = 1e-4


def agree(one: Scale, other: Scale, tolerance: float = AGREEMENT) -> bool:
    return all(math.isclose(a, b, rel_tol=tolerance) for a, b in zip(one, other, strict=True))


def calibrate_region(header: Dataset, box: Box, stated: Scale | None, regions: Sequence[ScreenRegion]) -> Region:
    """A pane's scale from its own region, which wins over any pixel spacing unless the image may be resampled."""
    if stated is None:
        return Region(box, None, NOT_IN_CENTIMETRES)
    if _is_derived(header):
        scales = [region.mm_per_pixel for region in regions if region.mm_per_pixel]
        for keyword in ("PixelSpacing", "ImagerPixelSpacing"):
            # One spacing can match only one pane of a dual screen, and that shows that nothing was resampled.
            if (spacing := _spacing(header, keyword)) and not any(agree(spacing, scale) for scale in scales):
                return Region(box, None, DERIVED_DISAGREES)
    return _checked(box, stated, FROM_REGION)


def calibrate_by_spacing(header: Dataset, box: Box) -> Region:
    """The scale of an image that has no regions at all."""
    spacing = _spacing(header, "PixelSpacing")
    if spacing is None:
        return Region(box, None, NOT_A_LENGTH if values(header, "PixelSpacing") else NONE_GIVEN)
    if any(agree(spacing, (mm, mm), _EXACTLY) for mm in _PLACEHOLDER_MM):
        return Region(box, None, PLACEHOLDER)
    if _is_derived(header):
        return Region(box, None, DERIVED_SPACING)
    return _checked(box, spacing, FROM_PIXEL_SPACING)


def pixel_aspect(header: Dataset, stated: Scale | None) -> float:
    """A pixel's height over its width. A scale that is refused for its size still tells the pixels' shape."""
    for shape in (stated, _spacing(header, "PixelAspectRatio"), _spacing(header, "PixelSpacing")):
        if shape and _is_length(shape) and _is_pixel_shaped(shape):
            return shape[1] / shape[0]
    return 1.0


def _checked(box: Box, scale: Scale, source: str) -> Region:
    if not _is_length(scale):
        return Region(box, None, NOT_A_LENGTH)
    depth = (box[3] - box[1] + 1) * scale[1]
    if not (DEPTH_MM[0] <= depth <= DEPTH_MM[1] and _is_pixel_shaped(scale)):
        return Region(box, None, IMPLAUSIBLE)
    return Region(box, scale, source)


def _spacing(header: Dataset, keyword: str) -> Scale | None:
    """DICOM gives these pairs with the vertical first."""
    pair = numbers(header, keyword)
    return (pair[1], pair[0]) if len(pair) == 2 else None


def _is_length(scale: Scale) -> bool:
    return all(0 < mm < math.inf for mm in scale)


def _is_pixel_shaped(scale: Scale) -> bool:
    return max(scale) <= MAX_PIXEL_ASPECT * min(scale)


def _is_derived(header: Dataset) -> bool:
    return text(header, "ImageType").upper().startswith("DERIVED")
