"""One Secondary Capture series for archives that show neither SR nor SEG: each listed frame, and then the summary."""

import textwrap
from collections.abc import Iterator

import numpy as np
from highdicom.sc import SCImage
from highdicom.sr import CodedConcept
from PIL import Image, ImageDraw
from pydicom import Dataset

from node.images.frames import read_frames
from node.results import codes
from node.results.drawing import CALIPER_COLOUR, WHITE, draw_findings, font
from node.results.envelope import Envelope
from node.results.listing import Entry
from node.results.sources import Source
from node.results.wording import sentence_case

GREY = (170, 170, 170)
PAGE = (1024, 768)
LINES_A_PAGE = 24


def build_key_images(envelope: Envelope) -> list[Dataset]:
    frames: dict[tuple[Source, int], list[Entry]] = {}
    for entry in envelope.report.entries:
        frames.setdefault((entry.view.source, entry.finding.frame), []).append(entry)
    pictures: list[tuple[Image.Image, Source | None, int | None]] = [
        (_key_image(envelope, source, frame, entries), source, frame) for (source, frame), entries in frames.items()
    ]
    pictures += [(page, None, None) for page in _summary_pages(envelope)]

    series = envelope.series(envelope.settings.key_image_series_number, envelope.settings.key_image_description)
    captures = []
    for number, (picture, source, frame) in enumerate(pictures, 1):
        capture = SCImage(
            pixel_array=np.asarray(picture),
            photometric_interpretation="RGB",
            bits_allocated=8,
            coordinate_system="PATIENT",
            patient_orientation=("L", "F"),
            study_instance_uid=envelope.study_uid,
            sop_instance_uid=envelope.uid(),
            instance_number=number,
            **series,
        )
        capture.PatientOrientation = []  # highdicom demands one, and ultrasound has none.
        capture.ConversionType = "WSD"
        capture.BodyPartExamined = "ABDOMEN"
        capture.BurnedInAnnotation = "YES"  # The scanner's banner may name the patient.
        capture.ImageComments = envelope.report.notice
        if source:
            capture.LossyImageCompression = "01" if source.is_lossy else "00"
            reference = source.reference(frame)
            reference.PurposeOfReferenceCodeSequence = [CodedConcept.from_code(codes.SOURCE_IMAGE)]
            capture.SourceImageSequence = [reference]
        captures.append(envelope.seal(capture))
    return captures


def _key_image(envelope: Envelope, source: Source, frame: int, entries: list[Entry]) -> Image.Image:
    """The frame with its findings, over a strip that says what made them, so that the strip hides nothing."""
    (pixels,) = read_frames(source.image.path, [frame])
    drawn = draw_findings(
        pixels,
        [entry.finding for entry in entries],
        labels=[entry.caption for entry in entries],
        regions=source.image.result.regions,
    )
    models = dict.fromkeys(f"{entry.finding.algorithm.name} {entry.finding.algorithm.version}" for entry in entries)
    origin = [sentence_case(source.place(frame)), *[f"Version {envelope.version}"] * (envelope.version > 1), *models]
    size = round(drawn.width / 56)
    picture = Image.new("RGB", (drawn.width, drawn.height + 3 * size + size // 2), (24, 24, 24))
    picture.paste(drawn)
    draw = ImageDraw.Draw(picture)
    draw.text((size, drawn.height + size * 1.05), envelope.report.notice, WHITE, font(size), "lm")
    draw.text((size, drawn.height + size * 2.45), "  |  ".join(origin), GREY, font(size), "lm")
    return picture


def _summary_pages(envelope: Envelope) -> Iterator[Image.Image]:
    """The SR's sentences, so that such an archive too shows what was looked for, also when nothing was found."""
    rows: list[tuple[str, str, tuple[int, int, int]]] = []
    previous = None
    for name, text in envelope.lines:
        for part in textwrap.wrap(text, 92, subsequent_indent="    ", break_on_hyphens=False):
            ink = CALIPER_COLOUR if name is codes.FINDING else WHITE
            rows.append((name.meaning if name is not previous else "", part, ink))
            previous = name
    for start in range(0, len(rows), LINES_A_PAGE):
        page = Image.new("RGB", PAGE)
        draw = ImageDraw.Draw(page)
        draw.text((32, 26), "AI summary" + " (continued)" * (start > 0), WHITE, font(28))
        for row, (heading, part, ink) in enumerate(rows[start : start + LINES_A_PAGE]):
            draw.text((32, 84 + 28 * row), heading, GREY, font(17))
            draw.text((204, 84 + 28 * row), part, ink, font(17))
        yield page
