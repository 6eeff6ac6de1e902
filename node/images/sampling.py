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

_USUAL_FRAME_MS = 1000 / 30


def sample_frames(header: Dataset) -> list[int]:
    """Frame numbers from 1, evenly spread from the first to the last."""
    frames = frame_count(header)
    wanted = frames * _frame_ms(header) / 1000 * SAMPLES_A_SECOND
    count = min(frames, round(np.clip(wanted, FEWEST, np.clip(frames // 10, USUAL_MOST, MOST))))
    return [round(number) for number in np.linspace(1, frames, count)]


def _frame_ms(header: Dataset) -> float:
    stated = numbers(header, "FrameTime") or numbers(header, "FrameTimeVector")
    stated = stated or [1000 / rate for rate in numbers(header, "CineRate") if rate]
    usable = [ms for ms in stated if 0 < ms < np.inf]
    return float(np.mean(usable)) if usable else _USUAL_FRAME_MS
