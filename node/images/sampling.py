"""Which frames of a clip are analysed."""

import numpy as np
from pydicom import Dataset

from node.images.header import frame_count, numbers

SAMPLES_A_SECOND = 5
FEWEST = 12
"""A short clip is sampled more densely, so that a lesion has frames enough to persist over."""
USUAL_MOST = 32
"""Keeps the cost of a clip of up to 320 frames below that of a study of stills. Longer ones get every tenth frame."""
MOST = 120

KEYWORDS = ("NumberOfFrames", "FrameTime", "FrameTimeVector", "CineRate")
"""All that the choice depends on."""

_USUAL_FRAME_MS = 1000 / 30


def sample_frames(header: Dataset) -> list[int]:
    """Frame numbers from 1, evenly spread from the first to the last."""
    frames = frame_count(header)
    wanted = frames * _frame_ms(header) / 1000 * SAMPLES_A_SECOND
    count = min(frames, round(np.clip(wanted, FEWEST, np.clip(frames // 10, USUAL_MOST, MOST))))
    return [round(number) for number in np.linspace(1, frames, count)]


def steady_frames(header: Dataset, through: int, a_second: float, most: int) -> list[int]:
    """Frames at that rate, or all those of a slower clip: `through`, and the nearest to it up to `most` in all."""
    step = max(1000 / a_second / _frame_ms(header), 1)
    numbers = (round(through + step * count) for count in sorted(range(-most, most), key=abs))
    return sorted([number for number in numbers if 1 <= number <= frame_count(header)][:most])


def _frame_ms(header: Dataset) -> float:
    stated = numbers(header, "FrameTime") or numbers(header, "FrameTimeVector")
    stated = stated or [1000 / rate for rate in numbers(header, "CineRate") if rate]
    usable = [ms for ms in stated if 0 < ms < np.inf]
    return float(np.mean(usable)) if usable else _USUAL_FRAME_MS
