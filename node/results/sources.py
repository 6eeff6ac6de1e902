"""The analysed images as results refer to them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from pydicom import Dataset

from models.findings import Status
from node.errors import NodeError
from node.images import sampling
from node.images.encodings import ULTRASOUND_CLIP
from node.images.header import frame_count, integer, numbers, read_header, text
from node.results import identity
from node.results.objects import SourceImage
from node.results.uids import new_uid

MULTI_FRAME_CLASSES = {ULTRASOUND_CLIP, "1.2.840.10008.5.1.4.1.1.3"}  # and the retired one
KEYWORDS = (
    *identity.KEYWORDS,
    *sampling.KEYWORDS,
    *("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "StudyInstanceUID", "SeriesNumber", "InstanceNumber"),
    *("Rows", "Columns", "LossyImageCompression", "PixelSpacing"),
)


@dataclass(frozen=True, eq=False)
class Source:
    """`frames` is None for a still, which a reference must not give a frame number. `number` is Instance Number."""

    image: SourceImage
    header: Dataset
    study_uid: str
    series_uid: str
    class_uid: str
    uid: str
    series_number: int | None
    number: int
    shape: tuple[int, int]
    frames: int | None

    @property
    def is_clip(self) -> bool:
        return (self.frames or 1) > 1

    @property
    def is_lossy(self) -> bool:
        return text(self.header, "LossyImageCompression") == "01"

    @property
    def has_unequal_spacing(self) -> bool:
        spacing = numbers(self.header, "PixelSpacing")
        return len(spacing) == 2 and not math.isclose(*spacing, rel_tol=0.003)

    @property
    def order(self) -> tuple[int, str, int, str]:
        return self.series_number or 0, self.series_uid, self.number, self.uid

    def reference(self, frame: int | None = None) -> Dataset:
        item = Dataset()
        item.ReferencedSOPClassUID = self.class_uid
        item.ReferencedSOPInstanceUID = self.uid
        if frame and self.frames:
            item.ReferencedFrameNumber = frame
        return item

    def place(self, frame: int) -> str:
        """Where a reader finds the frame, such as "series 1, image 7, frame 12"."""
        return _images(self.series_number, [self.number]) + (f", frame {frame}" if self.is_clip else "")


def read_sources(images: Sequence[SourceImage], status: Status = "analysed") -> list[Source]:
    """The 2D ultrasound images with that outcome, in the order given."""
    sources = [
        _read(image, index)
        for index, image in enumerate(images, 1)
        if image.result.status == status and (image.result.regions or image.result.findings)
    ]
    if len({(source.study_uid, text(source.header, "PatientID")) for source in sources}) > 1:
        raise NodeError("One report can't cover several patients or studies: correct the images' Patient ID or study.")
    return sources


def places(sources: Iterable[Source]) -> str:
    """For example "series 1, images 1-4, 9; series 2, image 1"."""
    by_series = groupby(sorted(sources, key=lambda source: source.order), lambda source: source.series_number)
    return "; ".join(_images(series, sorted({source.number for source in group})) for series, group in by_series)


def _images(series: int | None, instances: list[int]) -> str:
    runs = [[number for _, number in run] for _, run in groupby(enumerate(instances), lambda pair: pair[1] - pair[0])]
    listed = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"{'' if series is None else f'series {series}, '}image{'s' * (len(instances) > 1)} {listed}"


def _read(image: SourceImage, index: int) -> Source:
    header = read_header(image.path, KEYWORDS)

    def uid(keyword: str) -> str:
        # Only `analyze` meets a file without its UIDs, and no archive holds such a file to be referred to.
        return text(header, keyword) or new_uid("2.25", f"{keyword} {image.path}")

    frames, class_uid, number = frame_count(header), text(header, "SOPClassUID"), integer(header, "InstanceNumber")
    return Source(
        image=image,
        header=header,
        study_uid=uid("StudyInstanceUID"),
        series_uid=uid("SeriesInstanceUID"),
        class_uid=class_uid,
        uid=image.result.sop_instance_uid or uid("SOPInstanceUID"),
        series_number=integer(header, "SeriesNumber"),
        number=index if number is None else number,
        shape=(int(header.Rows), int(header.Columns)),
        frames=frames if frames > 1 or class_uid in MULTI_FRAME_CLASSES else None,
    )
