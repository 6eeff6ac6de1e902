"""The one analysis function, from a DICOM file to its outcome. The worker, `analyze` and `evaluate` all call it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

from models.findings import KIDNEY, LIVER, LIVER_MASS, SITE_MODELS, Algorithm, Finding, ImageResult, Side
from models.pane import Pane
from models.tracking import follow
from node.images import scope
from node.images.colour import is_contrast_view, separate_colour
from node.images.errors import OutOfScope, UnreadableImage
from node.images.frames import ImageFile, open_image
from node.images.header import text
from node.images.hints import require_sureness
from node.images.layout import Window, find_windows
from node.images.limits import Limits
from node.images.sampling import sample_frames
from node.images.side import stated_side
from node.labs.matching import NO_LABS, Matcher
from workers.character import characterised
from workers.panes import pane_of

if TYPE_CHECKING:
    from models.analyser import Analyser

BATCH = 8
"""The most panes held in memory, and given to the models, at once."""

_HEPATIC = (LIVER, LIVER_MASS)


class PaneAnalyser(Protocol):
    """What is needed of `models.analyser.Analyser`, named here so that importing this module doesn't load torch."""

    @property
    def algorithms(self) -> tuple[Algorithm, ...]: ...

    def analyse(self, panes: Sequence[Pane]) -> list[list[Finding]]: ...


def analyse_file(path: Path, analyser: PaneAnalyser, limits: Limits, labs: Matcher = NO_LABS) -> ImageResult:
    """A bad image ends as `failed`, and one out of scope as `skipped`, each with its reason.

    What is no fault of the image, and may pass, is raised: a file that can't be opened, or an error in the models.
    """
    result = ImageResult(sop_instance_uid=None, status="analysed")
    try:
        _enforce(limits, bytes_per_object=path.stat().st_size)
        with open_image(path) as image:
            result = replace(result, sop_instance_uid=text(image.header, "SOPInstanceUID") or None)
            scope.require_ultrasound(image.header)
            _enforce(limits, pixels_per_frame=image.size[0] * image.size[1], frames_per_object=image.frames)
            windows = find_windows(image.header, image.size, image.damaged)
            result = replace(result, regions=tuple(window.region for window in windows))
            left_out = scope.objections(image.header, windows)
            findings = _with_side(_find(image, windows, left_out, analyser), stated_side(image.header))
        found = replace(result, algorithms=analyser.algorithms, findings=findings)
        if any(algorithm.name in SITE_MODELS for algorithm in analyser.algorithms):
            found = characterised(path, found, cast("Analyser", analyser), labs)
    except OutOfScope as reason:
        return replace(result, status="skipped", reason=str(reason))
    except UnreadableImage as reason:
        return replace(result, status="failed", reason=str(reason))
    if not findings:
        return replace(found, status="skipped", reason=scope.nothing_seen(analyser.algorithms, left_out.values()))
    return found


def _enforce(limits: Limits, **amounts: int) -> None:
    if refusal := limits.refusal(**amounts):
        raise UnreadableImage(refusal)


def _find(
    image: ImageFile, windows: Sequence[Window], left_out: dict[int, str], analyser: PaneAnalyser
) -> list[Finding]:
    by_frame: dict[int, list[Finding]] = {number: [] for number in sample_frames(image.header)}
    panes = _panes(image, list(by_frame), windows, left_out)
    while batch := list(islice(panes, BATCH)):
        for pane, findings in zip(batch, analyser.analyse(batch), strict=True):
            by_frame[pane.frame] += findings
    require_sureness(image.header, list(by_frame.values()))
    return [finding for finding in follow(list(by_frame.values())) if finding.region not in left_out]


def _panes(image: ImageFile, frames: list[int], windows: Sequence[Window], left_out: dict[int, str]) -> Iterator[Pane]:
    """Decodes as it goes. Flow comes and goes with the pulse, so colour on any frame adds its pane to `left_out`."""
    for number in frames:
        frame = image.frame(number)
        screen = [separate_colour(window.crop(frame)) for window in windows]
        for index, (window, colouring) in enumerate(zip(windows, screen, strict=True)):
            if colouring.overlay or is_contrast_view(colouring, screen):
                left_out.setdefault(index, scope.COLOUR)
            if index not in left_out:
                yield pane_of(window, colouring.grey, number, index)
        if len(left_out) == len(windows):
            raise OutOfScope(left_out[0])


def _with_side(findings: Sequence[Finding], side: Side | None) -> tuple[Finding, ...]:
    """Two kidneys on one screen are often the left beside the right, and one attribute can't name both."""
    if sum(finding.kind == KIDNEY for finding in findings) > 1:
        side = None
    return tuple(finding if finding.kind in _HEPATIC else replace(finding, side=side) for finding in findings)
