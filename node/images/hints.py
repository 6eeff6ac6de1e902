"""What the header hints of the anatomy. Presets are often wrong, so a hint only makes the view check stricter."""

from collections.abc import Sequence

from pydicom import Dataset

from models.findings import Finding
from node.images.errors import OutOfScope
from node.images.header import number, text, values

DOUBTED = "The header suggests other anatomy ({hint}), and the models weren't sure of a liver or kidney."
SURE = 0.9
SURE_SHARE = 2 / 3
"""Of a clip's sampled frames. A heart can pass for a liver, but only through part of its beat."""

_ELSEWHERE = ("BREAST", "CARD", "CAROTID", "FET", "GYN", "HEART", "NECK", "OBSTET", "PELVI", "SCROT", "THYROID", "UTER")


def require_sureness(header: Dataset, frames: Sequence[Sequence[Finding]]) -> None:
    """`frames` has each sampled frame's findings. Raises OutOfScope if they are too weak to outweigh the header."""
    if any(frames) and (hint := _other_anatomy(header)):
        sure = [any(not one.is_lesion and one.scores.get("detection", 1) >= SURE for one in seen) for seen in frames]
        if sum(sure) < SURE_SHARE * len(frames):
            raise OutOfScope(DOUBTED.format(hint=hint))


def _other_anatomy(header: Dataset) -> str | None:
    if number(header, "HeartRate") > 0:
        return "a heart rate"
    preset = "".join(map(str, values(header, "ImageType")[2:3]))
    for name, value in (("its body part", text(header, "BodyPartExamined")), ("its image type", preset)):
        if any(word in value.upper() for word in _ELSEWHERE):
            return name
    return None
