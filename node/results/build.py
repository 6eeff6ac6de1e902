"""From a study's analysed images to the objects that go to the PACS."""

from highdicom import SOPClass

from node.results.envelope import Envelope
from node.results.key_images import build_key_images
from node.results.objects import SOP_CLASSES, Predecessor, ResultObject
from node.results.report import Report
from node.results.seg import build_segs
from node.results.settings import ResultSettings
from node.results.sr import build_sr


def build_objects(
    report: Report, settings: ResultSettings, *, version: int = 1, predecessor: Predecessor | None = None
) -> list[ResultObject]:
    """The SR, the SEGs and the key images, in that order and under new UIDs.

    A study with neither liver nor kidney gives nothing, unless there is a predecessor to withdraw.
    """
    if not (report.has_findings or (predecessor and report.evidence)):
        return []
    envelope = Envelope(report, settings, version)
    return [
        ResultObject("sr", build_sr(envelope, predecessor)),
        *(ResultObject("seg", seg) for seg in build_segs(envelope)),
        *(ResultObject("key_image", capture) for capture in build_key_images(envelope)),
    ]


def warm_up() -> None:
    """highdicom reads its tables of the standard on first use. This spares the first study that half second."""
    SOPClass("2.25.1", "2.25.2", 1, "2.25.3", SOP_CLASSES["sr"], 1, "SR")
