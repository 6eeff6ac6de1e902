"""The demo's study: phantoms whose true sizes are known, since no patient's image may ship."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from pydicom.uid import generate_uid

from models.phantom import kidney_phantom, liver_phantom
from models.simulation.shapes import Ring
from node.images.wrap import wrap_frames

MASS_MM = (32.0, 24.0)
KIDNEY_MM = 108.0
CYSTS_MM = (22.0, 14.0)
_SEED = 2


@dataclass(frozen=True)
class Truth:
    """`mm` is the long axis, and the short one where it is known."""

    name: str
    image_uid: str
    outline: Ring
    mm: tuple[float, ...]
    is_lesion: bool = True


def write_phantom_study(folder: Path) -> tuple[list[Path], list[Truth]]:
    liver, kidney = liver_phantom(_SEED, MASS_MM), kidney_phantom(_SEED, KIDNEY_MM, CYSTS_MM)
    shared = {
        "PatientName": "PHANTOM^Simulated",
        "PatientID": "PHANTOM",
        "AccessionNumber": "DEMO",
        "StudyDescription": "Simulated phantom, not a patient",
        "SeriesDescription": "Simulated liver and kidney",
        "Manufacturer": "Simulation",
        "QualityControlSubject": "YES",
        "StudyInstanceUID": generate_uid(None),
        "SeriesInstanceUID": generate_uid(None),
    }
    folder.mkdir(parents=True, exist_ok=True)
    paths, uids = [], []
    for number, phantom in enumerate((liver, kidney), 1):
        pixels = np.ascontiguousarray(phantom.pixels).copy()
        cv2.putText(pixels, "SIMULATED PHANTOM", (12, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (200,), 1, cv2.LINE_AA)
        image = wrap_frames(pixels, phantom.mm_per_pixel, InstanceNumber=number, **shared)
        shared |= {"StudyDate": image.StudyDate, "StudyTime": image.StudyTime}
        paths.append(folder / f"{number}.dcm")
        uids.append(str(image.SOPInstanceUID))
        image.save_as(paths[-1])
    assert liver.mass_outline is not None and kidney.kidney_outline is not None
    return paths, [
        Truth("Liver mass", uids[0], liver.mass_outline, MASS_MM),
        *(Truth("Renal cyst", uids[1], ring, (mm,)) for ring, mm in zip(kidney.cyst_outlines, CYSTS_MM, strict=True)),
        Truth("Kidney length", uids[1], kidney.kidney_outline, (KIDNEY_MM,), is_lesion=False),
    ]
