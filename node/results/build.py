"""From a study's analysed images to the objects that go to the PACS."""

from collections.abc import Sequence

from node.results.envelope import Envelope
from node.results.key_images import build_key_images
from node.results.objects import Predecessor, ResultObject, SourceImage, Verification
from node.results.report import Report
from node.results.seg import build_segs
from node.results.settings import ResultSettings
from node.results.sr import build_sr


def build_results(
    images: Sequence[SourceImage],
    settings: ResultSettings,
    *,
    version: int = 1,
    predecessor: Predecessor | None = None,
    verified_by: Verification | None = None,
) -> list[ResultObject]:
    """The SR, the SEGs and the key images, under new UIDs. `images` is the whole study, in order of arrival.

    A study with neither liver nor kidney gives nothing, unless there is a predecessor to withdraw.
    """
    report = Report.of(images, verified_by)
    if not (report.has_findings or (predecessor and report.sources)):
        return []
    envelope = Envelope(report, settings, version)
    return [
        ResultObject("sr", build_sr(envelope, predecessor)),
        *(ResultObject("seg", seg) for seg in build_segs(envelope)),
        *(ResultObject("key_image", capture) for capture in build_key_images(envelope)),
    ]


def report_digest(images: Sequence[SourceImage], verified_by: Verification | None = None) -> str:
    """A SHA-256 that is the same for two builds exactly when their reports say the same about the same images."""
    return Report.of(images, verified_by).digest
