"""The hydronephrosis set, whose images are kidneys' bounding boxes, and the way they are set into whole frames."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from models.arrays import Image
from models.data.example import Example, Organ, Split
from models.data.sets import read_image, read_index
from models.masks import fill
from models.window import Window

KIDNEY_HYDRONEPHROSIS = "kidney-hydronephrosis"


@dataclass(frozen=True)
class Crop:
    """`mask` is the file that marks the collecting system's fluid."""

    file: Path
    mask: Path
    group: str
    hydronephrosis: bool

    def read(self) -> Image:
        return read_image(self.file)


def read_crops(data: Path, split: Split) -> list[Crop]:
    folder = data / KIDNEY_HYDRONEPHROSIS
    return [
        Crop(folder / row["file"], folder / row["mask"], row["group"], row["class"] == "hydronephrosis")
        for row in read_index(folder, split)
    ]


def set_into(host: Example, crop: Crop) -> Example:
    """The host, which must have a kidney outline, with the crop in that kidney's place at the host's brightness."""
    pixels, scan = host.read(), host.scan_outline()
    box = Window.about(np.asarray(host.kidney.outline), 0.04, (224, 224))
    back = Window(box.from_source(np.divide(pixels.shape[::-1], 2)), np.linalg.inv(box.linear), pixels.shape[::-1])
    ramp = np.clip(np.minimum(np.arange(224), np.arange(224)[::-1]) / 16, 0, 1)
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
        healthy=False,
    )
