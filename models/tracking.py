"""From the findings on a clip's sampled frames to one finding for each organ and each lesion that persists."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.findings import KIDNEY, Finding

PERSISTENCE = 3
"""The sampled frames on which something must be seen. Speckle and shadows mimic a lesion for a frame or two."""
MAX_GAP = 1
"""The sampled frames in a row on which a lesion may be missed and still be followed."""

_FOLLOW = 1.0
_RETURN = 0.3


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
    def merit(self) -> float:
        """A lesion is measured where it is widest, but not on a frame where the model doubts it."""
        return self.size * self.finding.scores.get("detection", 1.0)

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

    lesions = [
        best.finding for seen in groups.values() if seen[0].finding.is_lesion for best in _persistent(seen, needed)
    ]
    shown = {(lesion.region, lesion.frame) for lesion in lesions}
    organs = [
        max(seen, key=lambda each: _organ_merit(each, shown)).finding
        for seen in groups.values()
        if not seen[0].finding.is_lesion and len({each.step for each in seen}) >= needed
    ]
    return organs + lesions


def _organ_merit(sighting: _Sighting, lesion_frames: set[tuple[int, int]]) -> tuple[bool, float]:
    """A kidney is best where its length can be measured, and a liver where its lesion is, so that the scores agree."""
    organ = sighting.finding
    preferred = bool(organ.calipers) if organ.kind == KIDNEY else (organ.region, organ.frame) in lesion_frames
    return preferred, sighting.merit


def _persistent(sightings: Sequence[_Sighting], needed: int) -> list[_Sighting]:
    """The best sighting of each lesion. One that breathing takes out of the plane and brings back is still one."""
    lesions: list[tuple[_Sighting, set[int]]] = []
    tracks = [track for track in _tracks(sightings) if len(track) >= needed]
    for track in sorted(tracks, key=lambda track: -max(each.merit for each in track)):
        best, steps = max(track, key=lambda each: each.merit), {each.step for each in track}
        for known, known_steps in lesions:
            if best.distance(known) < _RETURN and not steps & known_steps:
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
