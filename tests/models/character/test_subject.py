import numpy as np
import pytest
import torch
from torch import nn

from models.character.factors import as_array, encoded
from models.character.gradcam import grad_cam
from models.character.subject import attention, clip_of, windows
from models.findings import FACTORS, LIVER, LIVER_MASS
from models.pane import Pane
from node.images.sampling import steady_frames
from node.images.wrap import wrap_frames
from tests.support.findings import oval


def test_the_crop_follows_its_own_mass_and_attention_goes_with_its_share():
    places = {1: 100, 2: 110, 4: 130}
    panes = [Pane(np.zeros((240, 320), np.uint8), frame=frame) for frame in (1, 2, 3, 4)]
    for frame, x in places.items():
        panes[frame - 1].pixels[115:125, x - 5 : x + 5] = 200
    found = [
        [
            oval(LIVER, 160, 120, 300, 200, frame=frame),
            oval(LIVER_MASS, 260, 60, 40, 40, frame=frame),
            *([oval(LIVER_MASS, places[frame], 120, 30 + 5 * frame, 40, frame=frame)] if frame in places else []),
        ]
        for frame in (1, 2, 3, 4)
    ]
    shots = clip_of(found[1][2], panes, found, np.array([[0, 0], [320, 0], [320, 240]]))

    assert [shot.pixels[112, 112] for shot in shots] == [200, 200, 0, 200]
    assert [len(shot.outlines) for shot in shots] == [1, 1, 0, 1]
    assert attention(shots) - 0.01 == pytest.approx(np.array([35, 40, 0, 50]) * 40 / (300 * 200), abs=1e-3)


def test_windows_cover_the_clip():
    assert windows(range(10), 16) == [range(10)]
    assert windows(range(40), 16) == [range(16), range(12, 28), range(24, 40)]


@pytest.mark.parametrize(("frame_ms", "expected"), [(40, [7, 12, 17, 22, 27]), (500, [15, 16, 17, 18, 19])])
def test_a_clip_is_sampled_five_times_a_second_through_the_measured_frame(frame_ms, expected):
    header = wrap_frames(np.zeros((60, 4, 4), np.uint8), None, FrameTime=frame_ms)
    assert steady_frames(header, 17, 5, most=5) == expected


def test_a_missing_factor_is_not_a_zero():
    missing = as_array([])
    assert not np.array_equal(encoded(missing)[: len(FACTORS)], encoded(np.zeros(len(FACTORS)))[: len(FACTORS)])
    assert not encoded(missing)[len(FACTORS) :].any()


class Spots(nn.Module):
    """Its score rises with the first plane and falls with the second."""

    class Encoder(nn.Module):
        def forward(self, image):
            return [image.clone().requires_grad_()]

    def __init__(self):
        super().__init__()
        self.encoder = self.Encoder()

    def forward(self, image):
        return {"scores": self.encoder(image)[-1].mean((2, 3)) @ torch.tensor([[0.0, 1], [0, -1]])}


def test_grad_cam_marks_what_raises_the_score_and_not_what_lowers_it():
    image = np.zeros((2, 6, 6), np.float32)
    image[0, 1, 4], image[1, 4, 1] = 3, 5
    assert np.argwhere(grad_cam(Spots(), image, 1)).tolist() == [[1, 4]]
    assert not grad_cam(Spots(), image, 0).any()
