"""The demo's PACS, which keeps what it is sent, and the reading of the reports that it got."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydicom import Dataset
from pynetdicom import AE, evt

from node.listener.negotiation import VERIFICATION
from node.results.objects import SOP_CLASSES

AE_TITLE = "DEMO_PACS"


@dataclass(frozen=True)
class Measurement:
    """A measurement group of an SR. `mm` has a value for each caliper, and `middle` is that of the first."""

    label: str
    image_uid: str
    middle: tuple[float, float]
    mm: tuple[float, ...]


@contextmanager
def small_pacs(folder: Path) -> Iterator[int]:
    """Gives its port, on loopback."""

    def store(event: evt.Event) -> int:
        (folder / f"{len(list(folder.iterdir())) + 1:04}.dcm").write_bytes(event.encoded_dataset())
        return 0

    folder.mkdir()
    ae = AE(AE_TITLE)
    for sop_class in (VERIFICATION, *SOP_CLASSES.values()):
        ae.add_supported_context(sop_class)
    server = ae.start_server(("127.0.0.1", 0), block=False, evt_handlers=[(evt.EVT_C_STORE, store)])
    assert server
    try:
        yield server.server_address[1]
    finally:
        ae.shutdown()


def measurements(sr: Dataset) -> Iterator[Measurement]:
    for group in _below(sr, "Imaging Measurements"):
        calipers = [item for item in group.ContentSequence if item.ValueType == "NUM" and "ContentSequence" in item]
        if calipers:
            line = calipers[0].ContentSequence[0]
            x, y = np.reshape(line.GraphicData, (-1, 2)).mean(axis=0)
            yield Measurement(
                next(item.TextValue for item in group.ContentSequence if _name(item) == "Comment"),
                line.ContentSequence[0].ReferencedSOPSequence[0].ReferencedSOPInstanceUID,
                (float(x), float(y)),
                tuple(float(item.MeasuredValueSequence[0].NumericValue) for item in calipers),
            )


def sentences(sr: Dataset) -> list[str]:
    """What the report says of its findings and of each organ."""
    return [item.TextValue for item in _below(sr, "Qualitative Evaluations") if _name(item) in ("Finding", "Summary")]


def _below(sr: Dataset, container: str) -> list[Dataset]:
    return [item for each in sr.ContentSequence if _name(each) == container for item in each.get("ContentSequence", [])]


def _name(item: Dataset) -> str:
    return str(item.ConceptNameCodeSequence[0].CodeMeaning) if "ConceptNameCodeSequence" in item else ""
