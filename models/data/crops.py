"""The hydronephrosis set, whose images are kidneys' bounding boxes, and the way they are set into whole frames."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from models.arrays import Image, Points
from models.data.example import Example, Organ, Split
from models.data.sets import read_image, read_index
from models.findings import HYDRONEPHROSIS
from models.geometry import rings_of
from models.masks import fill
from models.window import Window

KIDNEY_HYDRONEPHROSIS = "kidney-hydronephrosis"
SIDE = 224
MARGIN = 0.04
"""Of the kidney's extent, between it and the crop's edge."""
SQUARE_RING = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


@dataclass(frozen=True)
class Crop:
    """`mask` is the file that marks the collecting system's fluid."""

    file: Path
    mask: Path
    group: str
    hydronephrosis: bool

    def read(self) -> Image:
        return read_image(self.file)

    def fluid(self) -> list[Points]:
        """The dilated collecting system's parts. The few masks on normal crops aren't that."""
        return rings_of(read_image(self.mask) > 0) if self.hydronephrosis else []

    def diagnoses(self, place: Callable[[Points], Points]) -> dict[str, tuple[Points, ...]]:
        """The publisher's class decides, since a dilated kidney's mask may be empty."""
        return {HYDRONEPHROSIS: tuple(map(place, self.fluid()))} if self.hydronephrosis else {}

    def example(self) -> Example:
        """The crop as a frame, mirrored beyond its edges so that a moved window sees no border that gives it away."""
        pad = SIDE // 4
        pixels = np.pad(self.read(), pad, mode="reflect")
        bounds = pad + SIDE * (SQUARE_RING + MARGIN) / (1 + 2 * MARGIN)
        return Example(
            KIDNEY_HYDRONEPHROSIS,
            self.file.name,
            self.group,
            lambda: pixels,
            scan=SQUARE_RING * float(len(pixels)),
            kidney=Organ(True, bounds),
            diagnoses=self.diagnoses(lambda ring: ring + pad),
        )


def crop_window(host: Example) -> Window:
    """Where a crop of this frame's kidney would lie."""
    return Window.about(np.asarray(host.kidney.outline), MARGIN, (SIDE, SIDE))


def read_crops(data: Path, split: Split) -> list[Crop]:
    folder = data / KIDNEY_HYDRONEPHROSIS
    return [
        Crop(folder / row["file"], folder / row["mask"], row["group"], row["class"] == "hydronephrosis")
        for row in read_index(folder, split)
    ]


def set_into(host: Example, crop: Crop) -> Example:
    """The host, which must have a kidney outline, with the crop in that kidney's place at the host's brightness."""
    pixels, scan = host.read(), host.scan_outline()
    box = crop_window(host)
    back = Window(box.from_source(np.divide(pixels.shape[::-1], 2)), np.linalg.inv(box.linear), pixels.shape[::-1])
    ramp = np.clip(np.minimum(np.arange(SIDE), np.arange(SIDE)[::-1]) / 16, 0, 1)
    share = back.sample(np.outer(ramp, ramp)) * fill([scan], pixels.shape)
    patch = back.sample(cv2.resize(crop.read(), box.size))
    patch *= np.average(pixels, weights=share) / np.average(patch, weights=share)
    merged = np.clip(share * patch + (1 - share) * pixels, 0, 255).astype(np.uint8)
    core = box.to_source(np.array(cv2.ellipse2Poly((112, 112), (62, 62), 0, 0, 360, 15)))
    return replace(
        host,
        source=KIDNEY_HYDRONEPHROSIS,
        name=crop.file.name,
        group=crop.group,
        read=lambda: merged,
        scan=scan,
        liver=Organ(),
        kidney=Organ(in_view=True, core=core),
        diagnoses=crop.diagnoses(box.to_source),
        healthy=False,
    )
