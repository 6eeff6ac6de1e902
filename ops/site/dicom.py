"""Marks from what a PACS holds: calipers and outlines in an SR, and masks in a SEG."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydicom import Dataset, dcmread
from pydicom.pixels.utils import iter_pixels

from models.arrays import Points
from node.images.header import integer, numbers, text, values
from node.results.objects import MANUFACTURER
from ops.site.shapes import painted_rings
from ops.site.terms import LabelFault, is_a_size


@dataclass(frozen=True)
class Drawing:
    """A shape on the image with that SOP Instance UID. `phrases` may say what it is. A mask has a `size`."""

    uid: str
    frame: int
    phrases: tuple[str, ...]
    points: Points
    size: tuple[int, int] | None = None


def is_unchecked_output(header: Dataset) -> bool:
    """An export from a PACS also has this node's own results, and a model must not learn from itself."""
    return text(header, "Manufacturer") == MANUFACTURER and text(header, "VerificationFlag") != "VERIFIED"


def read_drawings(path: Path) -> list[Drawing]:
    try:
        dataset = dcmread(path, force=True)
        if "SegmentSequence" in dataset:
            return list(_segments(dataset))
        return [one for item in values(dataset, "ContentSequence") for one in _coordinates(item, ())]
    except LabelFault:
        raise
    except Exception as error:  # pydicom raises a dozen types on a damaged object
        raise LabelFault("It is damaged, or lacks a part that the standard requires.") from error


def _meanings(item: Dataset, keyword: str) -> list[str]:
    return [text(code, "CodeMeaning") for code in values(item, keyword)]


def _coordinates(item: Dataset, phrases: tuple[str, ...], measured: str = "") -> Iterator[Drawing]:
    """A shape is described by the names of the items round it, and by their codes and texts, such as Finding Site.

    `measured` is the name of the number that the item belongs to.
    """
    children, names = values(item, "ContentSequence"), _meanings(item, "ConceptNameCodeSequence")
    measured = " ".join(names) if text(item, "ValueType") == "NUM" else measured
    phrases += tuple(names)
    phrases += tuple(
        one for child in children for one in (*_meanings(child, "ConceptCodeSequence"), text(child, "TextValue"))
    )
    if text(item, "ValueType") == "SCOORD" and text(item, "GraphicType") == "POLYLINE":
        points = np.reshape(numbers(item, "GraphicData"), (-1, 2))
        closed = len(points) > 3 and np.array_equal(points[0], points[-1])
        if closed or (len(points) == 2 and is_a_size(measured)):
            references = [one for child in children for one in values(child, "ReferencedSOPSequence")]
            yield Drawing(*_place(references), phrases, points[:-1] if closed else points)
    for child in children:
        yield from _coordinates(child, phrases, measured)


def _segments(dataset: Dataset) -> Iterator[Drawing]:
    described = {
        segment.SegmentNumber: (
            text(segment, "SegmentLabel"),
            *_meanings(segment, "SegmentedPropertyTypeCodeSequence"),
            *_meanings(segment, "AnatomicRegionSequence"),
        )
        for segment in dataset.SegmentSequence
    }
    shared, half = (
        values(dataset, "SharedFunctionalGroupsSequence"),
        (integer(dataset, "MaximumFractionalValue") or 1) / 2,
    )
    for own, pixels in zip(dataset.PerFrameFunctionalGroupsSequence, iter_pixels(dataset), strict=True):
        sources = _functional([own, *shared], "DerivationImageSequence")
        place = _place([one for each in sources for one in values(each, "SourceImageSequence")])
        if text(dataset, "SegmentationType") == "LABELMAP":
            masks = {number: pixels == number for number in described if number}
        else:
            masks = {
                _functional([own, *shared], "SegmentIdentificationSequence")[0].ReferencedSegmentNumber: pixels > half
            }
        for number, mask in masks.items():
            yield from (
                Drawing(*place, described[number], ring, (dataset.Columns, dataset.Rows))
                for ring in painted_rings(mask)
            )


def _functional(groups: list[Dataset], keyword: str) -> list[Dataset]:
    return [item for group in groups for item in values(group, keyword)]


def _place(references: list[Dataset]) -> tuple[str, int]:
    """The frame is 0 where none is named."""
    if len(references) != 1:
        raise LabelFault("A mark doesn't name the one image that it lies on.")
    return text(references[0], "ReferencedSOPInstanceUID"), integer(references[0], "ReferencedFrameNumber") or 0
