"""pydicom decoding plugins for JPEG, lossless too, that return the components as they are stored.

pydicom's own Pillow plugin converts colours when the stream has an Adobe marker but not otherwise, and leaves lossless
JPEG to GDCM, which aborts its process on some damaged streams.
"""

import pickle
import subprocess
import sys
from io import BytesIO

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
    if image.size != (runner.columns, runner.rows):
        raise ValueError("the stream's size isn't the header's")
    # Naming the stream's colour space as the output's is how libjpeg is told to convert nothing.
    image.tile = [tile._replace(args=(image.mode, image.mode)) for tile in image.tile]
    runner.set_option("planar_configuration", 0)
    return image.tobytes()


def decode_16_bit(stream: bytes, runner: DecodeRunner) -> bytes:
    """Only GDCM reads these, which are rare in ultrasound, so it gets a process of its own."""
    options = {**runner.options, "number_of_frames": 1, "extended_offsets": None}
    job = pickle.dumps((encapsulate([stream]), options))
    return subprocess.run([sys.executable, "-P", "-c", _GDCM], input=job, capture_output=True, check=True).stdout
