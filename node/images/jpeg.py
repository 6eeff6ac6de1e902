"""pydicom decoding plugins for the JPEG family. They return the components as stored, in the size that the header says.

pydicom's own Pillow plugin converts colours when the stream has an Adobe marker but not otherwise, and leaves lossless
JPEG to GDCM, which aborts its process on some damaged streams. None of its plugins looks at a stream's own size.
"""

import pickle
import subprocess
import sys
from io import BytesIO

import jpeg_ls  # type: ignore[import-untyped]
import numpy as np
from openjpeg import utils as openjpeg
from PIL import Image
from pydicom.encaps import encapsulate
from pydicom.pixels.decoders.base import DecodeRunner

DECODER_DEPENDENCIES: dict[str, tuple[str, ...]] = {}

_GDCM = """
import pickle, sys
from pydicom.pixels import get_decoder
stream, options = pickle.load(sys.stdin.buffer)
decoder = get_decoder(options["transfer_syntax_uid"])
sys.stdout.buffer.write(decoder.as_buffer(stream, decoding_plugin="gdcm", **options)[0])
"""


def is_available(uid: str) -> bool:
    return True


def decode_8_bit(stream: bytes, runner: DecodeRunner) -> bytes:
    image = Image.open(BytesIO(stream), formats=["JPEG"])
    _expect(runner, *image.size)
    # Naming the stream's colour space as the output's is how libjpeg is told to convert nothing.
    image.tile = [tile._replace(args=(image.mode, image.mode)) for tile in image.tile]
    return image.tobytes()


def decode_16_bit(stream: bytes, runner: DecodeRunner) -> bytes:
    """Only GDCM reads these, which are rare in ultrasound, so it gets a process of its own."""
    options = {**runner.options, "number_of_frames": 1, "extended_offsets": None}
    job = pickle.dumps((encapsulate([stream]), options))
    return subprocess.run([sys.executable, "-P", "-c", _GDCM], input=job, capture_output=True, check=True).stdout


def decode_2000(stream: bytes, runner: DecodeRunner) -> bytes:
    stated = openjpeg.get_parameters(stream)
    _expect(runner, int(stated["columns"]), int(stated["rows"]))
    return bytes(openjpeg.decode(stream).astype(runner.pixel_dtype, copy=False).tobytes())


def decode_ls(stream: bytes, runner: DecodeRunner) -> bytes:
    pixels = jpeg_ls.decode(np.frombuffer(stream, np.uint8))
    _expect(runner, pixels.shape[1], pixels.shape[0])
    return bytes(pixels.astype(runner.pixel_dtype, copy=False).tobytes())


def _expect(runner: DecodeRunner, columns: int, rows: int) -> None:
    """Each of these codecs yields a pixel's components together, whatever Planar Configuration says."""
    if (columns, rows) != (runner.columns, runner.rows):
        raise ValueError("the stream's size isn't the header's")
    runner.set_option("planar_configuration", 0)
