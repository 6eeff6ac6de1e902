"""Outlines as Segmentation objects: one for the stills of a series and size, and one for each clip.

Lesions and organs go in separate objects, since a filled organ hides the tissue. highdicom's `Segmentation` takes one
ultrasound still only, having no frame of reference to stack more in, so the frames are put together here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from highdicom import AlgorithmIdentificationSequence
from highdicom.color import CIELabColor
from highdicom.seg import SegmentDescription
from highdicom.sr import CodedConcept
from pydicom import Dataset
from pydicom.tag import Tag
from pydicom.valuerep import format_number_as_ds

from models.findings import LIVER
from models.masks import fill
from node.results import codes
from node.results.envelope import Envelope, item
from node.results.report import Report
from node.results.sources import Source
from node.results.views import View
from node.results.wording import kind_of, name_of


@dataclass(frozen=True)
class Segment:
    """`tracking` is the code and the key of the report's entry, for a segment that is one."""

    label: str
    views: Sequence[View]
    tracking: tuple[str, str] | None = None


def build_segs(envelope: Envelope) -> list[Dataset]:
    report, settings = envelope.report, envelope.settings
    lesions = [
        Segment(entry.label, entry.views, (entry.code, entry.key))
        for entry in report.entries
        if entry.finding.is_lesion
    ]
    several_series = len({source.series_uid for source in report.sources}) > 1
    return [
        _seg(envelope, number, f"{description} {name}".strip(), label, stack)
        for first, description, label, segments in (
            (settings.lesion_seg_series_number, settings.lesion_seg_description, "AI_LESIONS", lesions),
            (settings.organ_seg_series_number, settings.organ_seg_description, "AI_ORGANS", _organs(report)),
        )
        for number, (name, stack) in enumerate(_stacks(segments, several_series=several_series), first)
    ]


def _organs(report: Report) -> list[Segment]:
    """Each organ on every still, but on a clip only where it is measured, or each sweep would add a series.

    A review covers the report's entries alone, so no other outline goes out under it.
    """
    measured = [entry for entry in report.entries if not entry.finding.is_lesion]
    views = [entry.view for entry in measured if report.verification or entry.view.source.is_clip]
    if not report.verification:
        stills = [source for source in report.sources if not source.is_clip]
        views += [
            View(still, found) for still in stills for found in still.image.result.findings if not found.is_lesion
        ]
    names = sorted({name_of(view.finding) for view in views}, key=lambda name: (name != LIVER, name))
    return [Segment(f"AI {name}", [view for view in views if name_of(view.finding) == name]) for name in names]


def _stacks(segments: Sequence[Segment], *, several_series: bool) -> Iterator[tuple[str, list[Segment]]]:
    """The segments divided among the stacks of images that a viewer shows, each with a name for its series."""

    def stack_of(source: Source) -> object:
        return source.uid if source.is_clip else (source.series_uid, source.shape)

    sources = {view.source for segment in segments for view in segment.views if view.finding.outlines}
    firsts: dict[object, Source] = {}
    for source in sorted(sources, key=lambda source: (source.is_clip, source.order)):
        firsts.setdefault(stack_of(source), source)
    for stack, first in firsts.items():
        name = [f"S{first.series_number}"] * (several_series and first.series_number is not None)
        if first.is_clip:
            name.append(f"clip {first.number}")
        elif sum(not other.is_clip and other.series_uid == first.series_uid for other in firsts.values()) > 1:
            name.append(f"{first.shape[1]}x{first.shape[0]}")
        parts = [
            Segment(segment.label, views, segment.tracking)
            for segment in segments
            if (views := [view for view in segment.views if view.finding.outlines and stack_of(view.source) == stack])
        ]
        yield " ".join(name), parts


def _seg(envelope: Envelope, number: int, description: str, label: str, segments: Sequence[Segment]) -> Dataset:
    views = [view for segment in segments for view in segment.views]
    sources = sorted({view.source for view in views}, key=lambda source: source.order)
    seg = envelope.new_object("seg", "SEG", number, description)
    seg.ImageType = ["DERIVED", "PRIMARY"]
    seg.ContentLabel = label
    seg.ContentDescription = envelope.report.notice
    seg.ContentCreatorName = None
    seg.PatientOrientation = None
    seg.LossyImageCompression = "01" if any(source.is_lossy for source in sources) else "00"
    seg.SourceImageSequence = [source.reference() for source in sources]
    seg.ReferencedSeriesSequence = [
        item(
            SeriesInstanceUID=sources[0].series_uid,
            ReferencedInstanceSequence=[source.reference() for source in sources],
        )
    ]
    seg.SegmentSequence = [_description(envelope, index, segment) for index, segment in enumerate(segments, 1)]
    seg.SharedFunctionalGroupsSequence = [_nominal_geometry(views)]

    organisation = envelope.uid()
    seg.DimensionOrganizationSequence = [item(DimensionOrganizationUID=organisation)]
    seg.DimensionIndexSequence = [
        item(DimensionOrganizationUID=organisation, DimensionIndexPointer=Tag(key), FunctionalGroupPointer=Tag(group))
        for key, group in (
            ("ReferencedSegmentNumber", "SegmentIdentificationSequence"),
            ("FrameLabel", "FrameContentSequence"),
        )
    ]
    _add_frames(seg, segments, sources[0].shape)
    return envelope.seal(seg)


def _description(envelope: Envelope, number: int, segment: Segment) -> Dataset:
    finding = segment.views[0].finding
    kind = kind_of(finding.kind)
    description = SegmentDescription(
        segment_number=number,
        segment_label=segment.label[:64],
        segmented_property_category=codes.LESION if finding.is_lesion else codes.ORGAN,
        segmented_property_type=codes.named(codes.FINDINGS, finding.kind),
        algorithm_type="AUTOMATIC",
        algorithm_identification=AlgorithmIdentificationSequence(
            finding.algorithm.name, codes.ARTIFICIAL_INTELLIGENCE, finding.algorithm.version
        ),
        tracking_id=segment.tracking[0] if segment.tracking else None,
        tracking_uid=envelope.uid(segment.tracking[1]) if segment.tracking else None,
        anatomic_regions=[codes.FINDINGS[kind.organ]] if kind.organ else None,
        display_color=CIELabColor.from_rgb(*kind.colour),
    )
    if finding.side and kind.organ not in {LIVER, None}:
        side = CodedConcept.from_code(codes.SIDES[finding.side])
        description.AnatomicRegionSequence[0].AnatomicRegionModifierSequence = [side]
    return description


def _nominal_geometry(views: Sequence[View]) -> Dataset:
    """Ultrasound has no orientation or thickness, but OHIF fails on a SEG that gives neither."""
    measures = item(SliceThickness=1)
    scales = {view.region.mm_per_pixel if view.region else None for view in views}
    if len(scales) == 1 and (scale := scales.pop()):
        measures.PixelSpacing = [format_number_as_ds(float(mm)) for mm in reversed(scale)]
    orientation = item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])
    return item(PixelMeasuresSequence=[measures], PlaneOrientationSequence=[orientation])


def _add_frames(seg: Dataset, segments: Sequence[Segment], shape: tuple[int, int]) -> None:
    # OHIF garbles one-bit frames that don't end on a 16-bit boundary.
    binary = shape[0] * shape[1] % 16 == 0
    planes = sorted(
        {(view.source, view.finding.frame) for segment in segments for view in segment.views},
        key=lambda plane: (plane[0].order, plane[1]),
    )
    frames: dict[tuple[int, int], tuple[Dataset, bytes]] = {}
    overlap = False
    for position, (source, frame) in enumerate(planes, 1):
        covered = np.zeros(shape, bool)
        for number, segment in enumerate(segments, 1):
            here = [view for view in segment.views if view.source is source and view.finding.frame == frame]
            if here:
                mask = fill([ring for view in here for ring in view.finding.outlines], shape)
                overlap |= bool((covered & mask).any())
                covered |= mask
                pixels = np.packbits(mask, bitorder="little") if binary else mask * np.uint8(255)
                frames[number, position] = _frame_groups(number, position, source, frame), pixels.tobytes()

    seg.SegmentationType = "BINARY" if binary else "FRACTIONAL"
    if not binary:
        seg.SegmentationFractionalType = "OCCUPANCY"
        seg.MaximumFractionalValue = 255
    seg.SegmentsOverlap = "YES" if overlap else "NO"
    seg.Rows, seg.Columns = shape
    seg.SamplesPerPixel, seg.PhotometricInterpretation, seg.PixelRepresentation = 1, "MONOCHROME2", 0
    seg.BitsAllocated = seg.BitsStored = 1 if binary else 8
    seg.HighBit = seg.BitsStored - 1
    seg.NumberOfFrames = len(frames)
    seg.PerFrameFunctionalGroupsSequence = [frames[index][0] for index in sorted(frames)]
    seg.add_new("PixelData", "OB", b"".join(frames[index][1] for index in sorted(frames)))


def _frame_groups(segment: int, position: int, source: Source, frame: int) -> Dataset:
    reference = source.reference(frame)
    reference.PurposeOfReferenceCodeSequence = [CodedConcept.from_code(codes.SOURCE_IMAGE)]
    reference.SpatialLocationsPreserved = "YES"
    derivation = [CodedConcept.from_code(codes.SEGMENTATION)]
    return item(
        DerivationImageSequence=[item(SourceImageSequence=[reference], DerivationCodeSequence=derivation)],
        FrameContentSequence=[item(DimensionIndexValues=[segment, position], FrameLabel=str(position))],
        SegmentIdentificationSequence=[item(ReferencedSegmentNumber=segment)],
    )
