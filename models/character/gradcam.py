"""Grad-CAM: the places in a mass's crop that raise the still classifier's malignancy score."""

from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
import torch

from models.arrays import Image, Points
from models.bundle import Bundle
from models.character.subject import outline_on
from models.findings import Finding
from models.geometry import enclosing_circle
from models.networks.weights import load_network
from models.pane import Pane
from models.stages.inputs import standardise
from models.window import Window

PICTURE = (448, 448)


def grad_cam(network: Any, image: Image, score: int) -> Image:
    """On the grid of the encoder's last map, from 0 to 1. It is 0 throughout if no place raises the score."""
    maps: list[torch.Tensor] = []
    with network.encoder.register_forward_hook(lambda _encoder, _input, levels: maps.append(levels[-1])):
        logit = network(torch.from_numpy(image)[None])["scores"][0, score]
    (gradient,) = torch.autograd.grad(logit, maps)
    heat = (gradient.mean((2, 3), keepdim=True) * maps[0]).sum(1)[0].relu().detach()
    return np.asarray((heat / heat.max().clamp(min=1e-12)).numpy())


@dataclass(frozen=True)
class Explainer:
    """It runs in torch on the CPU, since the served runtimes keep no gradients."""

    bundle: Bundle
    network: torch.nn.Module

    @classmethod
    def of(cls, bundle: Bundle) -> Self:
        return cls(bundle, load_network(bundle))

    def picture(self, mass: Finding, pane: Pane, scan: Points) -> bytes:
        """A PNG: the crop that the classifier is given, and beside it the same with the heat and the outline."""
        spec, outline = self.bundle.network, outline_on(pane, mass)
        circle = enclosing_circle(outline, pane.pixel_size)
        window = Window.around(circle, self.bundle.inference.settings["d_over_l"], spec.input_size, pane.pixel_size)
        seen = standardise(window.sample(pane.pixels), window.mask([scan]))
        image = np.stack([seen, window.mask([outline])], dtype=np.float32)
        heat = cv2.resize(grad_cam(self.network, image, spec.scores.index("malignant")), PICTURE)

        shown = window.resized(PICTURE)
        plain = cv2.cvtColor(shown.sample(pane.pixels).astype(np.uint8), cv2.COLOR_GRAY2BGR)
        colours, cover = cv2.applyColorMap((heat * 255).astype(np.uint8), cv2.COLORMAP_TURBO), 0.55 * heat[..., None]
        marked = (colours * cover + plain * (1 - cover)).astype(np.uint8)
        cv2.polylines(marked, [shown.from_source(outline).astype(np.int32)], True, (255, 255, 255), 1, cv2.LINE_AA)
        return cv2.imencode(".png", np.hstack([plain, marked]))[1].tobytes()
