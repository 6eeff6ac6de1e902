"""What the demo prints about the results that its PACS received."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from pydicom import Dataset, dcmread
from sqlalchemy import select

from db.database import Database
from db.tables import Study, StudyState
from ops.demo.pacs import Measurement, measurements, sentences
from ops.demo.study import Truth


def received(folder: Path) -> list[Dataset]:
    return [dcmread(path, stop_before_pixels=True) for path in sorted(folder.iterdir())]


def describe(objects: Sequence[Dataset], database: Database) -> Iterator[str]:
    kinds = Counter(each.Modality if each.Modality in ("SR", "SEG") else "key image" for each in objects)
    yield f"The PACS received: {', '.join(f'{count} {kind}' for kind, count in kinds.items()) or 'nothing'}."
    latest = {(sr.StudyInstanceUID, sr.PatientID): sr for sr in objects if sr.Modality == "SR"}
    with database.read() as session:
        for study in session.scalars(select(Study).order_by(Study.id)):
            states = ", ".join(f"{n} {state}" for state, n in Counter(image.state for image in study.images).items())
            yield f"\nStudy {study.id} ({states}): {study.state.replace('_', ' ')}. {study.reason or ''}".rstrip()
            if study.state == StudyState.DELIVERED and (sr := latest.get((study.study_uid, study.patient_id))):
                yield from (f"  {sentence}" for sentence in sentences(sr))


def compare(truths: Sequence[Truth], objects: Sequence[Dataset]) -> list[tuple[Truth, Measurement | None]]:
    """Each truth with the measurement, in the last SR, that lies on it."""
    found = [list(measurements(sr)) for sr in objects if sr.Modality == "SR"]
    return [(truth, next((m for m in (found[-1] if found else []) if _is_of(m, truth)), None)) for truth in truths]


def _is_of(measurement: Measurement, truth: Truth) -> bool:
    inside = cv2.pointPolygonTest(truth.outline.astype(np.float32), measurement.middle, False) >= 0
    is_lesion = "kidney" not in measurement.label.lower()
    return inside and measurement.image_uid == truth.image_uid and is_lesion == truth.is_lesion


def table(pairs: Sequence[tuple[Truth, Measurement | None]]) -> Iterator[str]:
    def size(values: Sequence[float]) -> str:
        return " x ".join(f"{mm:.1f}" for mm in values)

    yield f"\n{'Phantom':<16}{'True, mm':<15}{'In the SR, mm':<16}Label"
    for truth, found in pairs:
        measured = f"{size(found.mm[: len(truth.mm)]):<16}{found.label}" if found else "not found"
        yield f"{truth.name:<16}{size(truth.mm):<15}{measured}"
    yield "\nThis checks the installation. It says nothing of accuracy on patients."
