"""From stored values to what the scanner showed: 8-bit grey or RGB, converted exactly once."""

from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.pixels.processing import apply_color_lut

Frame = NDArray[np.uint8]
"""Rows by columns if grey, and by 3 if RGB."""


def grey_levels(stored: NDArray[Any]) -> Frame:
    """8-bit values. Deeper ones are scaled by the bits that they use, since Bits Stored often says 16 for 8 or 12."""
    if stored.dtype == np.uint8:
        return stored
    levels = stored.astype(np.int64) - min(int(stored.min()), 0)
    return (levels >> max(int(levels.max()).bit_length() - 8, 0)).astype(np.uint8)


def palette_table(header: Dataset, little_endian: bool) -> NDArray[np.uint8]:
    """The RGB colour of every stored value."""
    palette = header.group_dataset(0x0028)
    palette.set_original_encoding(False, little_endian)
    # pydicom minds the byte order of segmented tables only, and reaches no more than 256 entries of an 8-bit one.
    for keyword in (f"{colour}PaletteColorLookupTableData" for colour in ("Red", "Green", "Blue")):
        if keyword in palette:
            table = np.frombuffer(palette[keyword].value, "<u2" if little_endian else ">u2").astype("<u2")
            if table.nbytes == (palette.RedPaletteColorLookupTableDescriptor[0] or 2**16):
                table = table.view(np.uint8).astype("<u2")
            palette.add_new(keyword, "OW", table.tobytes())
    return grey_levels(apply_color_lut(np.arange(2 ** min(header.BitsAllocated, 16)), palette)[:, :3])


def true_colour(stored: Frame, said_ybr: bool) -> Frame:
    """RGB from three components that are RGB or YCbCr.

    Encoders and archives mislabel these both ways. An ultrasound screen is largely black and grey, so where only one
    reading makes it so, that reading is taken whatever the label says.
    """
    sample = stored[::8, ::8].astype(np.int16)
    grey_as_rgb = np.mean(np.ptp(sample, axis=2) <= 4)
    grey_as_ybr = np.mean(np.abs(sample[..., 1:] - 128).max(axis=2) <= 2)
    decisive = abs(grey_as_ybr - grey_as_rgb) > 0.2
    if grey_as_ybr > grey_as_rgb if decisive else said_ybr:
        luma, blue, red = cv2.split(stored)
        return cast(Frame, cv2.cvtColor(cv2.merge([luma, red, blue]), cv2.COLOR_YCrCb2RGB))
    return np.ascontiguousarray(stored)
