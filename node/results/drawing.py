"""Findings drawn on a frame: the one routine behind key images, `analyze`, the console and `evaluate`."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from models.findings import Finding, Region
from node.results.wording import Colour, assessment_of, kind_of, name_of, sentence_case, size_of

CALIPER_COLOUR = (255, 230, 0)
WHITE = (255, 255, 255)
MIN_WIDTH = 800
"""A narrower frame is enlarged, so that its labels are legible and hide little of it."""

Box = tuple[float, float, float, float]
Points = NDArray[np.float64]


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Pillow's own typeface, which has ASCII only."""
    return ImageFont.load_default(size)


def draw_findings(
    frame: NDArray[np.uint8],
    findings: Sequence[Finding],
    *,
    labels: Sequence[str] | None = None,
    regions: Sequence[Region] = (),
) -> Image.Image:
    """An RGB picture of an 8-bit grey or RGB frame with each finding's outline, calipers, label and size.

    Given the image's `regions`, pixels that aren't square are shown square. So the picture's size may differ from the
    frame's.
    """
    rows, columns = frame.shape[:2]
    size = _picture_size(columns, rows, next((region.mm_per_pixel for region in regions if region.mm_per_pixel), None))
    zoom = np.divide(size, (columns, rows))
    enlarged = cv2.resize(frame, size, interpolation=cv2.INTER_CUBIC)
    canvas = np.asarray(enlarged if frame.ndim == 3 else cv2.cvtColor(enlarged, cv2.COLOR_GRAY2RGB), np.uint8)
    unit = max(size) / 1000

    boxes = []
    for finding in findings:
        rings = [np.asarray(ring) * zoom for ring in finding.outlines]
        calipers = [np.asarray(caliper.points) * zoom for caliper in finding.calipers]
        _lines(canvas, rings, kind_of(finding.kind).colour, unit, closed=True)
        for ends in calipers:
            _caliper(canvas, ends, unit)
        points = np.concatenate([*rings, *calipers])
        boxes.append((*points.min(axis=0), *points.max(axis=0)))

    picture = Image.fromarray(canvas)
    taken = [box for box, finding in zip(boxes, findings, strict=True) if finding.is_lesion or finding.calipers]
    titles = [_default_label(finding) for finding in findings] if labels is None else labels
    for finding, title, box in zip(findings, titles, boxes, strict=True):
        taken.append(_label(picture, canvas, finding, title, box, taken, zoom, unit))
    return picture


def _default_label(finding: Finding) -> str:
    return sentence_case(", ".join(filter(None, [name_of(finding), assessment_of(finding)])))


def _picture_size(columns: int, rows: int, mm_per_pixel: tuple[float, float] | None) -> tuple[int, int]:
    across, down = mm_per_pixel or (1, 1)
    width, height = columns * max(across / down, 1), rows * max(down / across, 1)
    zoom = max(MIN_WIDTH / max(width, height), 1)
    return round(width * zoom), round(height * zoom)


def _lines(canvas: NDArray[np.uint8], lines: Sequence[Points], colour: Colour, width: float, *, closed: bool) -> None:
    # OpenCV puts whole coordinates at pixel centres, and takes fractions as fixed point.
    fixed = [np.round((line - 0.5) * 16).astype(np.int32) for line in lines]
    cv2.polylines(canvas, fixed, closed, colour, max(round(width), 1), cv2.LINE_AA, shift=4)


def _caliper(canvas: NDArray[np.uint8], ends: Points, unit: float) -> None:
    """A dotted line with a cross at each end, as scanners draw it: it hides little of the lesion."""
    length = float(np.linalg.norm(ends[1] - ends[0]))
    steps = np.linspace(ends[0], ends[1], 3 * max(round(length / (9 * unit)), 1) + 1)
    dots = [steps[index : index + 2] for index in range(1, len(steps) - 1, 3)]
    arm = np.clip(length / 8, 3 * unit, 7 * unit)
    crosses = [np.array([end - offset, end + offset]) for end in ends for offset in np.eye(2) * arm]
    _lines(canvas, dots, CALIPER_COLOUR, unit, closed=False)
    _lines(canvas, crosses, CALIPER_COLOUR, 1.6 * unit, closed=False)


def _label(
    picture: Image.Image,
    canvas: NDArray[np.uint8],
    finding: Finding,
    title: str,
    target: Box,
    taken: Sequence[Box],
    zoom: Points,
    unit: float,
) -> Box:
    """Writes the title and the size on a dark plate, with a line to the outline, and gives the plate's place."""
    draw = ImageDraw.Draw(picture, "RGBA")
    colour = kind_of(finding.kind).colour
    face, pad, pitch = font(round(22 * unit)), 7 * unit, 27 * unit
    lines = [(line, WHITE) for line in title.splitlines()] + [(size_of(finding), CALIPER_COLOUR)] * bool(
        finding.calipers
    )
    width, height = max(draw.textlength(line, face) for line, _ in lines) + 2 * pad, len(lines) * pitch + pad
    plate = _place(canvas, width, height, target, taken, gap=24 * unit)

    outline = np.concatenate(finding.outlines or [caliper.points for caliper in finding.calipers]) * zoom
    on_plate = np.clip(outline, plate[:2], plate[2:])
    nearest = np.linalg.norm(outline - on_plate, axis=1).argmin()
    draw.line([*outline[nearest], *on_plate[nearest]], colour, max(round(unit), 1))
    draw.rounded_rectangle(plate, 4 * unit, (0, 0, 0, 200), colour, max(round(unit), 1))
    for row, (line, ink) in enumerate(lines):
        draw.text((plate[0] + pad, plate[1] + pad / 2 + (row + 0.5) * pitch), line, ink, face, "lm")
    return plate


def _place(
    pixels: NDArray[np.uint8], width: float, height: float, target: Box, taken: Sequence[Box], gap: float
) -> Box:
    """The place round the target that covers no finding or label, and then the least tissue at the least distance."""
    rows, columns = pixels.shape[:2]
    x0, y0, x1, y1 = target

    def cost(place: tuple[Box, int]) -> float:
        (left, top, right, bottom), step = place
        covered = sum(
            max(min(right, box[2] + gap / 3) - max(left, box[0] - gap / 3), 0)
            * max(min(bottom, box[3] + gap / 3) - max(top, box[1] - gap / 3), 0)
            for box in taken
        )
        brightness = pixels[int(top) : int(bottom) + 1 : 4, int(left) : int(right) + 1 : 4].mean()
        return float(covered + brightness + 4 * step)

    places = []
    for step in (1, 3, 6, 9):
        for x in (x1 + gap * step, x0 - gap * step - width, (x0 + x1 - width) / 2):
            for y in ((y0 + y1 - height) / 2, y1 + gap * step, y0 - gap * step - height):
                left, top = max(min(x, columns - width - 2), 0), max(min(y, rows - height - 2), 0)
                places.append(((left, top, left + width, top + height), step))
    return min(places, key=cost)[0]
