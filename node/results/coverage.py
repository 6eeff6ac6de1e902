"""What an analysed image leaves unexamined, in sentences, so that "none found" claims no more than was looked at."""

from collections.abc import Iterator, Sequence

from models.findings import KIDNEY
from node.images.sampling import sample_frames
from node.results.listing import Entry
from node.results.sources import Source, places
from node.results.wording import counted


def kidneys_covered(sources: Sequence[Source], entries: Sequence[Entry]) -> Iterator[str]:
    """Whether both kidneys were seen, and which have no length. `entries` includes any that a review withheld."""
    seen = {found.side for source in sources for found in source.image.result.findings if found.kind == KIDNEY}
    measured = {entry.finding.side for entry in entries if entry.finding.kind == KIDNEY}
    sides = sorted(side for side in seen if side)
    if len(sides) < 2:
        yield "The images don't state that both were seen." if None in seen else f"Only the {sides[0]} one was seen."
    if not measured:
        yield "No length: no long-axis view with both poles was recognised."
    elif None not in measured:
        yield from (f"No length for the {side} one." for side in sides if side not in measured)


def frames_covered(sources: Sequence[Source]) -> Iterator[str]:
    if clips := [source for source in sources if source.is_clip]:
        sampled, frames = sum(len(sample_frames(clip.header)) for clip in clips), sum(c.frames or 1 for c in clips)
        yield (
            f"In {counted(len(clips), 'clip')}, {sampled} of {frames} frames were looked at. "
            "What is in view only briefly is not reported."
        )


def panes_left_out(sources: Sequence[Source]) -> Iterator[str]:
    def is_partial(source: Source) -> bool:
        result = source.image.result
        return len({finding.region for finding in result.findings}) < len(result.regions)

    if partial := [source for source in sources if is_partial(source)]:
        yield (
            f"Part of {counted(len(partial), 'split screen')} ({places(partial)}): "
            "a pane is not plain greyscale, or neither liver nor kidney was recognised on it."
        )
