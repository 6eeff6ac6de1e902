"""Whether an image is for the models, and the reason if not: they know plain 2D greyscale ultrasound alone."""

import re
from collections.abc import Iterable, Sequence

from pydicom import Dataset
from pydicom.uid import UID

from models.findings import KIDNEY, LIVER, Algorithm
from node.images.encodings import SOP_CLASSES
from node.images.errors import OutOfScope, UnreadableImage
from node.images.header import text, values
from node.images.layout import Window

NO_TISSUE = "The image is an M-mode or Doppler trace with no 2D view marked on it."
FLOW = "Colour Doppler lies over the tissue."
ELASTOGRAPHY = "The image is elastography."
CONTRAST = "The image is contrast-enhanced."
RENDERING = "The image is a 3D rendering."
COLOUR = "Colour lies over the tissue: Doppler, elastography or contrast."
TOO_SMALL = "The 2D view is too small to analyse."

MIN_PANE_PIXELS = 64

# The fourth value of Image Type is a bit map of the modes on the screen (DICOM PS3.3 C.8.5.6.1.1).
_TRACE_MODES = 0x0002 | 0x0004 | 0x0008 | 0x0020
_OVERLAY_MODES = {0x0010: FLOW, 0x0100: FLOW, 0x0040: RENDERING}
_ELASTOGRAPHY_MODE = 0x0200
_NO_AGENT = {"", "NO", "NONE", "NA", "0", "NOCONTRAST", "NOTUSED", "OFF"}


def require_ultrasound(header: Dataset) -> None:
    sop_class = UID(text(header, "SOPClassUID"))
    if not sop_class:
        raise UnreadableImage("The header names no SOP class: the file is damaged or cut short.")
    if sop_class not in SOP_CLASSES:
        name = sop_class.name if sop_class.keyword else "of a private or unknown class"
        raise OutOfScope(f"The object isn't an ultrasound image: it is {name}.")


def objections(header: Dataset, windows: Sequence[Window]) -> dict[int, str]:
    """The reason for leaving out each pane that the header rules out. Raises OutOfScope if it rules out the image."""
    image_type = [str(value).strip().upper() for value in values(header, "ImageType")]
    modes = int(image_type[3], 16) if len(image_type) > 3 and re.fullmatch("[0-9A-F]{4}", image_type[3]) else 0
    if not windows or (modes & _TRACE_MODES and not values(header, "SequenceOfUltrasoundRegions")):
        raise OutOfScope(NO_TISSUE)
    if (
        re.sub(r"\W", "", text(header, "ContrastBolusAgent").upper()) not in _NO_AGENT
        or values(header, "ContrastBolusAgentSequence")
        or any(value.startswith(("CONTRAST", "CEUS")) for value in image_type)
    ):
        raise OutOfScope(CONTRAST)

    # An elastogram may be as grey as the B-mode pane beside it, so the pixels can't say which is which.
    if modes & _ELASTOGRAPHY_MODE or any(value.startswith("ELASTO") for value in image_type):
        raise OutOfScope(ELASTOGRAPHY)

    overlay = next((reason for bit, reason in _OVERLAY_MODES.items() if modes & bit), None)
    reasons = {}
    for index, window in enumerate(windows):
        x0, y0, x1, y1 = window.region.box
        if window.flow:
            reasons[index] = FLOW
        elif overlay and len(windows) == 1:  # on a dual screen the modes don't say which pane: the pixels do
            reasons[index] = overlay
        elif min(x1 - x0, y1 - y0) + 1 < MIN_PANE_PIXELS:
            reasons[index] = TOO_SMALL
    return reasons


def nothing_seen(algorithms: Sequence[Algorithm], left_out: Iterable[str]) -> str:
    """The reason for an image with no finding. It claims nothing of an organ or a pane that wasn't looked at."""
    sought = [organ for organ in (LIVER, KIDNEY) if any(organ in algorithm.kinds for algorithm in algorithms)]
    seen = f"no {sought[0]}" if len(sought) == 1 else "neither liver nor kidney"
    others = "".join(f" Another pane was left out. {reason}" for reason in dict.fromkeys(left_out))
    return f"The models saw {seen}.{others}"
