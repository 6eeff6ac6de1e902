"""What the models are given to look at."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Pane:
    """One 2D tissue pane of one frame: 8-bit grey with black as 0, at the source's resolution.

    `origin` is the pane's top-left corner in the source image, and findings come back in the source's coordinates.
    `mm_per_pixel` is `(across, down)`. Without it, `aspect` (a pixel's height over its width) gives the pixels' shape.
    """

    pixels: NDArray[np.uint8]
    mm_per_pixel: tuple[float, float] | None = None
    aspect: float = 1.0
    origin: tuple[int, int] = (0, 0)
    frame: int = 1
    region: int = 0

    @property
    def pixel_size(self) -> tuple[float, float]:
        """A pixel's width and height in one unit, in which axes and right angles are true."""
        return self.mm_per_pixel or (1.0, self.aspect)
