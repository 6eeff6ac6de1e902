import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from node.images.sampling import MOST, sample_frames
from tests.support.dicom import item


@pytest.mark.parametrize(
    ("attributes", "count"),
    [
        ({}, 1),
        ({"NumberOfFrames": 0}, 1),
        ({"NumberOfFrames": 7}, 7),
        ({"NumberOfFrames": 30, "FrameTime": 33}, 12),
        ({"NumberOfFrames": 100, "FrameTime": 40}, 20),
        ({"NumberOfFrames": 100, "FrameTimeVector": [0] + [40] * 99}, 20),
        ({"NumberOfFrames": 100, "CineRate": 25}, 20),
        ({"NumberOfFrames": 120, "FrameTime": 0}, 20),
        ({"NumberOfFrames": 300, "FrameTime": 100}, 32),
        ({"NumberOfFrames": 900}, 90),
        ({"NumberOfFrames": 10_000}, 120),
    ],
)
def test_how_many_frames_are_sampled(attributes, count):
    assert len(sample_frames(item(**attributes))) == count


@given(st.integers(1, 10_000), st.integers(-5, 10_000))
def test_samples_run_evenly_from_the_first_frame_to_the_last(frames, frame_ms):
    sampled = sample_frames(item(NumberOfFrames=frames, FrameTime=frame_ms))
    steps = np.diff(sampled) if frames > 1 else np.ones(1)
    assert (sampled[0], sampled[-1]) == (1, frames)
    assert steps.min() >= max(steps.max() - 1, 1)
    assert len(sampled) <= (32 if frames <= 320 else MOST)
