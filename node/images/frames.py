"""The one place where pixels are decoded: a frame at a time, straight from the file, so memory stays flat."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from io import SEEK_END
from pathlib import Path
from struct import unpack
from typing import Any, BinaryIO, cast

import numpy as np
from numpy.typing import NDArray
from pydicom import uid
from pydicom.pixels.decoders.base import Decoder, get_decoder
from pydicom.pixels.utils import as_pixel_options

from node.images import jpeg
from node.images.encodings import TRANSFER_SYNTAXES
from node.images.errors import OutOfScope, UnreadableImage, damage_means
from node.images.header import frame_count, integer, parse_header, text
from node.images.photometric import Frame, grey_levels, palette_table, true_colour

_PIXEL_DATA = (0x7FE0, 0x0010)


class ImageFile:
    """An open DICOM file. `damaged` has the tags of the elements that couldn't be read."""

    def __init__(self, file: BinaryIO) -> None:
        self.header, self.damaged = parse_header(file)
        self.frames = frame_count(self.header)
        # pydicom inflates a deflated data set into a buffer of its own.
        self._file = cast(BinaryIO, getattr(self.header, "buffer", None) or file)
        self._pixels_at = self._file.tell()

    @cached_property
    def size(self) -> tuple[int, int]:
        """Columns and rows."""
        columns, rows = integer(self.header, "Columns"), integer(self.header, "Rows")
        if not columns or not rows:
            raise UnreadableImage("The header gives no image size: the file is damaged or cut short.")
        return columns, rows

    def frame(self, number: int) -> Frame:
        """The frame, counted from 1, as it is to be shown."""
        with damage_means("The pixel data is damaged, cut short or not as the header describes it."):
            decoder, plugin = _decoder(self._syntax, integer(self.header, "BitsAllocated") == 8)
            start, options = self._pixel_data
            self._file.seek(start)
            stored, layout = decoder.as_array(self._file, index=number - 1, raw=True, decoding_plugin=plugin, **options)
            return self._shown(stored, str(layout["photometric_interpretation"]))

    @cached_property
    def _syntax(self) -> uid.UID:
        syntax = uid.UID(text(self.header.file_meta, "TransferSyntaxUID"))
        if syntax in uid.MPEGTransferSyntaxes:
            raise OutOfScope("The clip is MPEG or H.264 video, which isn't decoded: export it as JPEG frames.")
        if syntax and syntax not in (*TRANSFER_SYNTAXES, uid.DeflatedExplicitVRLittleEndian):
            raise UnreadableImage("The pixel data is in a transfer syntax that can't be decoded.")
        if syntax and syntax.is_compressed:
            return syntax
        return uid.ExplicitVRLittleEndian if self.header.original_encoding[1] else uid.ExplicitVRBigEndian

    @cached_property
    def _pixel_data(self) -> tuple[int, dict[str, Any]]:
        """Where the pixels start, and pydicom's options for decoding them."""
        file, order = self._file, "<" if self._syntax.is_little_endian else ">"
        file.seek(self._pixels_at)
        start = file.read(8)
        if len(start) < 8 or unpack(f"{order}HH", start[:4]) != _PIXEL_DATA:
            raise UnreadableImage("The file has no pixel data.")
        # Some files are implicit VR whatever their transfer syntax says, so the element itself is asked.
        explicit = start[4:] in (b"OB\0\0", b"OW\0\0", b"UN\0\0")
        (length,) = unpack(f"{order}L", file.read(4) if explicit else start[4:])
        position = file.tell()
        self.header.NumberOfFrames = self.frames
        options = as_pixel_options(self.header, pixel_keyword="PixelData", pixel_vr="OW" if b"OW" in start else "OB")
        # These have one usual value, so a header that lacks them is safe to read.
        usual = {"planar_configuration": 0, "pixel_representation": 0, "bits_stored": options["bits_allocated"]}
        options |= {name: value for name, value in usual.items() if not options.get(name)}
        if not self._syntax.is_compressed:
            samples = self.frames * self.size[0] * self.size[1] * options["bits_allocated"] // 8
            subsampled = options["photometric_interpretation"] == "YBR_FULL_422"
            if subsampled and length >= samples * 3:  # decompressed by an archive that left the label as it was
                options["photometric_interpretation"], subsampled = "YBR_FULL", False
            needed = samples * (2 if subsampled else options["samples_per_pixel"])
            if not _fits(length, needed, self.size[0]) or file.seek(0, SEEK_END) - position < needed:
                raise ValueError("the pixel data isn't the size of the image")
        return position, options

    @cached_property
    def _palette(self) -> NDArray[np.uint8]:
        return palette_table(self.header, self._syntax.is_little_endian)

    def _shown(self, stored: NDArray[Any], photometric: str) -> Frame:
        if photometric == "PALETTE COLOR":
            return self._palette.take(stored, axis=0)
        if photometric in ("MONOCHROME1", "MONOCHROME2") and stored.ndim == 2:
            inverse = photometric == "MONOCHROME1" or text(self.header, "PresentationLUTShape") == "INVERSE"
            return ~grey_levels(stored) if inverse else grey_levels(stored)
        if photometric.startswith(("RGB", "YBR")) and stored.ndim == 3:
            # JPEG 2000 decoders undo their own colour transforms, YBR_ICT and YBR_RCT.
            return true_colour(grey_levels(stored), said_ybr=photometric.startswith(("YBR_FULL", "YBR_PARTIAL")))
        raise UnreadableImage("The image's photometric interpretation isn't one that ultrasound uses.")


@contextmanager
def open_image(path: Path) -> Iterator[ImageFile]:
    with path.open("rb") as file:
        yield ImageFile(file)


def read_frames(path: Path, frames: Iterable[int]) -> Iterator[Frame]:
    """The frames with those numbers, counted from 1: 8-bit, rows by columns if grey, and by 3 if RGB."""
    with open_image(path) as image:
        yield from map(image.frame, frames)


def _fits(length: int, needed: int, columns: int) -> bool:
    """Some writers pad the data a little. Room for whole columns more, though, means rows longer than stated."""
    spare_columns, rest = divmod(length - needed, needed // columns)
    return 0 <= spare_columns <= columns / 10 and (spare_columns == 0 or rest > 1)


@cache
def _decoder(syntax: uid.UID, eight_bit: bool) -> tuple[Decoder, str]:
    """One named plugin for each syntax. Left to choose, pydicom tries another on a damaged stream until one yields."""
    if syntax in uid.JPEGTransferSyntaxes:
        decode = jpeg.decode_8_bit if eight_bit else jpeg.decode_16_bit
    elif syntax in uid.JPEGLSTransferSyntaxes:
        decode = jpeg.decode_ls
    elif syntax in uid.JPEG2000TransferSyntaxes:
        decode = jpeg.decode_2000
    else:
        return get_decoder(syntax), "pylibjpeg" if syntax.is_compressed else ""
    decoder = Decoder(syntax)
    decoder.add_plugin("jpeg", (decode.__module__, decode.__name__))
    return decoder, "jpeg"
