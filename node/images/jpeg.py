"""A pydicom decoding plugin for 8-bit JPEG, lossless too, that returns the components as they are stored.

pydicom's own Pillow plugin converts colours when the stream has an Adobe marker but not otherwise, and has no lossless
JPEG, for which it calls on GDCM. GDCM aborts the process on some damaged streams.
"""

from io import BytesIO

from PIL import Image
from pydicom.pixels.decoders.base import DecodeRunner

DECODER_DEPENDENCIES: dict[str, tuple[str, ...]] = {}


def is_available(uid: str) -> bool:
    return True


def decode_frame(stream: bytes, runner: DecodeRunner) -> bytes:
    image = Image.open(BytesIO(stream), formats=["JPEG"])
    if image.size != (runner.columns, runner.rows):
        raise ValueError("the stream's size isn't the header's")
    # Naming the stream's colour space as the output's is how libjpeg is told to convert nothing.
    image.tile = [tile._replace(args=(image.mode, image.mode)) for tile in image.tile]
    runner.set_option("planar_configuration", 0)
    return image.tobytes()
