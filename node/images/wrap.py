"""A valid ultrasound object round plain pixels, for the demo, for evaluation and for tests."""

from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, FileMetaDataset
from pydicom.dataset import validate_file_meta
from pydicom.uid import ExplicitVRLittleEndian, generate_uid

from node.images.encodings import ULTRASOUND_CLIP, ULTRASOUND_STILL
from node.images.regions import CENTIMETRES, TISSUE, TWO_D, Box

_PRESENT_BUT_EMPTY = (
    "PatientName",
    "PatientID",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "ReferringPhysicianName",
    "StudyID",
    "Manufacturer",
    "PatientOrientation",
)


def wrap_frames(
    pixels: NDArray[np.uint8], mm_per_pixel: float | tuple[float, float] | None, **attributes: Any
) -> Dataset:
    """A still from `(rows, columns)` or `(rows, columns, 3)` pixels, or a clip from a stack of either.

    `mm_per_pixel` is one number or `(across, down)`, and becomes a region over the whole image; None gives no region.
    `attributes` are DICOM keywords. The UIDs are new unless given. `save_as(path)` writes a DICOM file.
    """
    colour = pixels.ndim > 2 and pixels.shape[-1] == 3
    clip = pixels.ndim == 3 + colour
    now = datetime.now().astimezone()

    image = Dataset()
    image.preamble = bytes(128)
    image.file_meta = FileMetaDataset()
    image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    _set(image, dict.fromkeys(_PRESENT_BUT_EMPTY, ""))
    image.SpecificCharacterSet = "ISO_IR 192"
    image.SOPClassUID = ULTRASOUND_CLIP if clip else ULTRASOUND_STILL
    image.StudyInstanceUID, image.SeriesInstanceUID, image.SOPInstanceUID = (generate_uid(None) for _ in range(3))
    image.StudyDate = image.ContentDate = f"{now:%Y%m%d}"
    image.StudyTime = image.ContentTime = f"{now:%H%M%S}"
    image.Modality = "US"
    image.BodyPartExamined = "ABDOMEN"
    image.ImageType = ["ORIGINAL", "PRIMARY", "ABDOMINAL", "0001"]
    image.SeriesNumber = image.InstanceNumber = 1
    image.set_pixel_data(pixels, "RGB" if colour else "MONOCHROME2", 8, generate_instance_uid=False)
    if clip:
        image.NumberOfFrames = len(pixels)
        image.FrameTime = 40
        image.FrameIncrementPointer = image["FrameTime"].tag
    if mm_per_pixel is not None:
        image.SequenceOfUltrasoundRegions = [tissue_region((0, 0, image.Columns - 1, image.Rows - 1), mm_per_pixel)]
    _set(image, attributes)
    image.file_meta.MediaStorageSOPClassUID = image.SOPClassUID
    image.file_meta.MediaStorageSOPInstanceUID = image.SOPInstanceUID
    image.file_meta.FileMetaInformationGroupLength = 0  # filled in on writing
    validate_file_meta(image.file_meta)
    return image


def tissue_region(box: Box, mm_per_pixel: float | tuple[float, float], **attributes: Any) -> Dataset:
    """An item of the Sequence of Ultrasound Regions. The box names its first and last pixels."""
    region = Dataset()
    region.RegionSpatialFormat = TWO_D
    region.RegionDataType = TISSUE
    region.RegionFlags = 2  # the scale is protected
    region.RegionLocationMinX0, region.RegionLocationMinY0, region.RegionLocationMaxX1, region.RegionLocationMaxY1 = box
    region.PhysicalUnitsXDirection = region.PhysicalUnitsYDirection = CENTIMETRES
    region.PhysicalDeltaX, region.PhysicalDeltaY = (float(mm) / 10 for mm in np.broadcast_to(mm_per_pixel, 2))
    _set(region, attributes)
    return region


def _set(dataset: Dataset, attributes: dict[str, Any]) -> None:
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
