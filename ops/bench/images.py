"""What decoding each syntax costs, and a clip against a study of stills: `python -m ops.bench.images [PICTURE]`."""

import json
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat
from typing import Annotated, Any

import numpy as np
import typer
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from models.analyser import Analyser
from models.phantom import liver_phantom
from node.images.frames import read_frames
from node.images.limits import Limits
from node.images.photometric import Frame
from node.images.wrap import wrap_frames
from workers.analysis import PaneAnalyser, analyse_file

CLIP_FRAMES, STILLS = 300, 40
MM = 0.25
_PLUGINS = {uid.RLELossless: "pylibjpeg", uid.JPEGLSLossless: "pyjpegls", uid.JPEG2000Lossless: "pylibjpeg"}


def measure(grey: Frame, analyser: PaneAnalyser, repeats: int = 3) -> dict[str, Any]:
    """Each figure is the best of `repeats`. The clip and the stills are colour JPEG, all of the one picture."""
    rgb = np.dstack([grey] * 3)
    with TemporaryDirectory() as folder:
        path = Path(folder, "image.dcm")

        def seconds(image: Dataset, work: Callable[[], object]) -> float:
            image.save_as(path)
            work()
            return min(repeat(work, number=1, repeat=repeats))

        decoding = {
            image.file_meta.TransferSyntaxUID.name: round(
                1000 * seconds(image, lambda: list(read_frames(path, [1]))), 1
            )
            for image in _encodings(rgb)
        }
        stills = seconds(_jpeg(rgb, 1), lambda: [analyse_file(path, analyser, Limits()) for _ in range(STILLS)])
        clip = seconds(_jpeg(rgb, CLIP_FRAMES), lambda: analyse_file(path, analyser, Limits()))
    return {
        "size": grey.shape[::-1],
        "decoding_ms": decoding,
        "stills_s": round(stills, 2),
        "clip_s": round(clip, 2),
        "clip_over_stills": round(clip / stills, 2),
    }


def _encodings(rgb: Frame) -> Iterator[Dataset]:
    yield wrap_frames(rgb, MM)
    yield _jpeg(rgb, 1)
    for syntax, plugin in _PLUGINS.items():
        image = wrap_frames(rgb, MM)
        image.compress(syntax, encoding_plugin=plugin)
        yield image


def _jpeg(rgb: Frame, frames: int) -> Dataset:
    stream = BytesIO()
    Image.fromarray(rgb).save(stream, "JPEG", quality=90, subsampling="4:2:2")
    image = wrap_frames(rgb, MM, PhotometricInterpretation="YBR_FULL_422", NumberOfFrames=frames)
    image.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    image.PixelData = encapsulate([stream.getvalue()] * frames)
    return image


def _main(picture: Annotated[Path | None, typer.Argument()] = None, repeats: int = 3, device: str = "auto") -> None:
    """PICTURE is a liver scan as PNG or JPEG. Without one, a phantom with a mass is used."""
    grey = np.array(Image.open(picture).convert("L")) if picture else liver_phantom(0, (30, 22)).pixels
    print(json.dumps(measure(grey, Analyser.load(device), repeats), indent=2))


if __name__ == "__main__":
    typer.run(_main)
