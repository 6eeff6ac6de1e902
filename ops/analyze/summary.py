"""What `analyze` prints when it is done."""

from collections import Counter
from collections.abc import Iterator, Sequence

from node.results.objects import SourceImage
from ops.analyze.run import Run


def summarise(run: Run) -> Iterator[str]:
    for report in run.reports:
        yield f"{report.folder}: from {report.images[0].path}" + _and_more(len(report.images) - 1)
        yield from (f"  {line}" for line in report.lines)
        yield from (f"  {note}" for note in _missing_scales(report.images))
        if report.error:
            yield f"  The results couldn't all be written: {report.error}"
        elif not any(finding.is_lesion for image in report.images for finding in image.result.findings):
            yield "  No lesion was found on the analysed images."

    statuses = Counter(result.status for result in run.results.values())
    yield f"{statuses['analysed']} analysed, {statuses['skipped']} skipped, {statuses['failed']} failed."
    skipped = Counter(result.reason for result in run.results.values() if result.status == "skipped")
    for reason, count in skipped.most_common():
        yield f"  {count} skipped: {reason}"
    for path, result in run.results.items():
        if result.status == "failed":
            yield f"  {path} failed: {result.reason}"
    for reason, count in Counter(run.inputs.ignored.values()).items():
        first = next(path for path, why in run.inputs.ignored.items() if why == reason)
        yield f"Ignored {first}{_and_more(count - 1)}: {reason}"


def _missing_scales(images: Sequence[SourceImage]) -> list[str]:
    regions = (image.result.regions[each.region] for image in images for each in image.result.findings if each.calipers)
    return sorted({region.scale_note for region in regions if region.mm_per_pixel is None})


def _and_more(count: int) -> str:
    return f" and {count} more" if count else ""
