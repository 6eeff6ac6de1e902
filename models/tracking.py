"""From the findings on a clip's sampled frames to one finding for each organ and each lesion that persists."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from models.findings import Finding

PERSISTENCE = 3
"""The sampled frames on which something must be seen. Speckle and shadows mimic a lesion for a frame or two."""
MAX_GAP = 1
"""The sampled frames in a row on which a lesion may be missed and still be followed."""

_FOLLOW = 1.0
_RETURN = 0.3
# The widest of five even cuts through a ball is at most 16% wider than the next. Much more is an outline that leaked.
_LEAP = 1.25
_LEAP_SIGHTINGS = 5


@dataclass(frozen=True)
class _Sighting:
    finding: Finding
    step: int
    centre: tuple[float, float]
    size: float

    @classmethod
    def of(cls, finding: Finding, step: int) -> "_Sighting":
        points = np.array([point for ring in finding.outlines for point in ring])
        low, high = points.min(axis=0), points.max(axis=0)
        return cls(finding, step, tuple((low + high) / 2), max(math.dist(low, high) / math.sqrt(2), 1.0))

    @property
    def place(self) -> tuple[int, int]:
        return self.finding.region, self.step

    @property
    def width(self) -> float:
        lengths = (caliper.mm or math.dist(*caliper.points) for caliper in self.finding.calipers)
        return max(lengths, default=self.size)

    @property
    def merit(self) -> float:
        """A lesion is measured where it is widest, but not on a frame where the model doubts it."""
        return self.width * self.finding.scores.get("detection", 1.0)

    def distance(self, other: "_Sighting") -> float:
        """How far it moved, in its own widths, plus how much it grew: a threefold change is just over 1."""
        moved = 2 * math.dist(self.centre, other.centre) / (self.size + other.size)
        return moved + abs(math.log(self.size / other.size))


def follow(frames: Sequence[Sequence[Finding]]) -> list[Finding]:
    """`frames` has each sampled frame's findings, in order. Each finding that comes back is from its best frame.

    A lone frame is a still, whose findings all stand.
    """
    if len(frames) == 1:
        return list(frames[0])
    needed = min(PERSISTENCE, len(frames))
    groups: dict[tuple[int, str], list[_Sighting]] = defaultdict(list)
    for step, findings in enumerate(frames):
        for finding in findings:
            groups[finding.region, finding.kind].append(_Sighting.of(finding, step))

    suspects = [seen for seen in groups.values() if seen[0].finding.is_lesion]
    lesions = [best for seen in suspects for best in _persistent(seen, needed)]
    # An organ is reported from a frame whose scores agree with the outcome: with a lesion that stands, or with none.
    agreement = {each.place: -1 for seen in suspects for each in seen} | {each.place: 1 for each in lesions}
    organs = [
        _best_organ(seen, agreement)
        for group in groups.values()
        if not group[0].finding.is_lesion
        for seen in _by_scan(group)
        if len({each.step for each in seen}) >= needed
    ]
    return [each.finding for each in organs + lesions]


def trail(lesion: Finding, frames: Sequence[Sequence[Finding]], start: int) -> list[Finding]:
    """The lesion on each frame, followed both ways from its own at `start`. Where it is missed, its last sighting."""
    found = {start: lesion}
    for step in (*range(start + 1, len(frames)), *reversed(range(start))):
        last = _Sighting.of(found[step - 1 if step > start else step + 1], step)
        rivals = [(last.distance(_Sighting.of(one, step)), one) for one in frames[step] if one.kind == lesion.kind]
        _, found[step] = min([*rivals, (_FOLLOW, last.finding)], key=lambda pair: pair[0])
    return [found[step] for step in range(len(frames))]


def _best(sightings: Sequence[_Sighting]) -> _Sighting:
    by_width = sorted(sightings, key=lambda each: -each.width)
    leaked = len(by_width) >= _LEAP_SIGHTINGS and by_width[0].width > _LEAP * by_width[1].width
    return max(by_width[leaked:], key=lambda each: each.merit)


def _by_scan(sightings: Sequence[_Sighting]) -> list[list[_Sighting]]:
    """One organ's sightings, apart for each scan of a dual screen that its header gives as one pane."""
    fullest = statistics.mode(each.step for each in sightings)
    centres = [each.centre for each in sightings if each.step == fullest]
    scans: dict[tuple[float, float], list[_Sighting]] = defaultdict(list)
    for each in sightings:
        scans[min(centres, key=partial(math.dist, each.centre))].append(each)
    return list(scans.values())


def _best_organ(sightings: Sequence[_Sighting], agreement: dict[tuple[int, int], int]) -> _Sighting:
    """A kidney is best where its length can be measured, whatever else is on that frame."""
    if measured := [each for each in sightings if each.finding.calipers]:
        return _best(measured)
    most = max(agreement.get(each.place, 0) for each in sightings)
    return _best([each for each in sightings if agreement.get(each.place, 0) == most])


def _persistent(sightings: Sequence[_Sighting], needed: int) -> list[_Sighting]:
    """The best sighting of each lesion. One that breathing takes out of the plane and brings back is still one."""
    lesions: list[tuple[_Sighting, set[int]]] = []
    tracks = [(_best(track), {each.step for each in track}) for track in _tracks(sightings) if len(track) >= needed]
    for best, steps in sorted(tracks, key=lambda track: -track[0].merit):
        for known, known_steps in lesions:
            alike = best.distance(known) < _RETURN and best.finding.assessment == known.finding.assessment
            if alike and not steps & known_steps:
                known_steps |= steps
                break
        else:
            lesions.append((best, steps))
    return [best for best, _ in lesions]


def _tracks(sightings: Sequence[_Sighting]) -> list[list[_Sighting]]:
    """Joins each frame's sightings to the tracks so far, nearest pairs first."""
    tracks: list[list[_Sighting]] = []
    for step in sorted({each.step for each in sightings}):
        new = {index: each for index, each in enumerate(sightings) if each.step == step}
        live = [track for track in tracks if step - track[-1].step <= MAX_GAP + 1]
        pairs = [(each.distance(track[-1]), index, track) for index, each in new.items() for track in live]
        for distance, index, track in sorted(pairs, key=lambda pair: pair[0]):
            if distance < _FOLLOW and index in new and track[-1].step < step:
                track.append(new.pop(index))
        tracks += [[each] for each in new.values()]
    return tracks
