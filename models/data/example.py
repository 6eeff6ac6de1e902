"""One labelled frame, whatever set it comes from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import cv2
import numpy as np

from models.arrays import Image, Points

Split = Literal["train", "val", "test"]


@dataclass(frozen=True)
class Organ:
    """What is known of an organ on a frame. With no outline, it may be known to be in view, or to fill `core`."""

    in_view: bool | None = None
    outline: Points | None = None
    core: Points | None = None


ABSENT = Organ(in_view=False)


def outlined(outline: Points | None, otherwise: Organ = ABSENT) -> Organ:
    return otherwise if outline is None else Organ(True, outline)


@dataclass(frozen=True)
class Example:
    """Pixels are square. Frames of one `group` may be of one patient. `grade` is the set's own word for the frame."""

    source: str
    name: str
    group: str
    read: Callable[[], Image]
    scan: Points | None = None
    liver: Organ = ABSENT
    kidney: Organ = ABSENT
    masses: tuple[Points, ...] = ()
    cysts: tuple[Points, ...] = ()
    cyst_calipers: tuple[Points, ...] = ()
    """For cysts that were measured but not outlined."""
    diagnoses: Mapping[str, tuple[Points, ...]] = field(default_factory=dict)
    """The kidney's URI-CADS classes, each with its regions."""
    malignant: bool | None = None
    healthy: bool = False
    grade: str = ""

    def scan_outline(self) -> Points:
        """The labelled scan area or, in the sets that have only black round it, the hull of what isn't black."""
        if self.scan is not None:
            return self.scan
        lit = cv2.morphologyEx((self.read() > 2).astype(np.uint8), cv2.MORPH_OPEN, np.ones((9, 9), np.uint8))
        contours, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        return np.asarray(cv2.convexHull(max(contours, key=cv2.contourArea)).reshape(-1, 2) + 0.5)
