"""Joins evaluation to DICOM, so that what is measured is what is served."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from models.analyser import Analyser
from models.arrays import Image
from models.errors import ModelError
from models.findings import Finding
from node.images.limits import Limits
from node.images.wrap import wrap_frames
from workers.analysis import analyse_file

NOMINAL_MM = 0.25
"""The image sets have no scale. Errors are given in per cent, so any will do."""


def serve_still(analyser: Analyser, pixels: Image) -> Sequence[Finding]:
    with TemporaryDirectory() as folder:
        file = Path(folder, "frame.dcm")
        wrap_frames(pixels, NOMINAL_MM).save_as(file)
        result = analyse_file(file, analyser, Limits())
    if result.status == "failed":
        raise ModelError(f"A frame of the image sets can't be analysed: {result.reason}")
    return result.findings
