"""A clip beside a study of stills, and what decoding a frame costs in each transfer syntax."""

from collections.abc import Iterator, Sequence
from functools import partial
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from node.images.frames import read_frames
from node.images.photometric import Frame
from node.images.wrap import wrap_frames
from ops.bench.frames import MM
from ops.bench.rows import Row
from ops.bench.run import STUDY_IMAGES, Bench, median_seconds
from workers.analysis import analyse_file

_LOSSLESS = {
    "RLE": (uid.RLELossless, "pylibjpeg"),
    "JPEG-LS": (uid.JPEGLSLossless, "pyjpegls"),
    "JPEG 2000": (uid.JPEG2000Lossless, "pylibjpeg"),
}


def measure(bench: Bench, folder: Path) -> Iterator[Row]:
    """The clip and the stills are colour JPEG, all of one liver frame with a mass."""
    rgb, path = np.dstack([bench.frames.masses[0]] * 3), folder / "image.dcm"
    frames, stills = bench.size(300, 3), bench.size(STUDY_IMAGES, 3)

    def analyse(paths: Sequence[Path]) -> None:
        for each in paths:
            analyse_file(each, bench.analyser, bench.settings.limits)

    times = []
    for length, files in ((frames, 1), (1, stills)):
        _jpeg(rgb, length).save_as(path)
        times.append(median_seconds([partial(analyse, [path] * files) for _ in bench.rounds]))
    yield Row(f"Clip of {frames} frames", times[0], f"{stills} stills", times[1], within=1)
    for name, image in _encodings(rgb):
        image.save_as(path)
        taken = median_seconds([lambda: list(read_frames(path, [1])) for _ in bench.rounds])
        yield Row(f"Decoding {image.Columns} x {image.Rows} in colour, {name}", taken)


def _encodings(rgb: Frame) -> Iterator[tuple[str, Dataset]]:
    yield "uncompressed", wrap_frames(rgb, MM)
    yield "JPEG", _jpeg(rgb, 1)
    for name, (syntax, plugin) in _LOSSLESS.items():
        image = wrap_frames(rgb, MM)
        image.compress(syntax, encoding_plugin=plugin)
        yield name, image


def _jpeg(rgb: Frame, frames: int) -> Dataset:
    stream = BytesIO()
    Image.fromarray(rgb).save(stream, "JPEG", quality=90, subsampling="4:2:2")
    image = wrap_frames(rgb, MM, PhotometricInterpretation="YBR_FULL_422", NumberOfFrames=frames)
    image.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    image.PixelData = encapsulate([stream.getvalue()] * frames)
    return image
