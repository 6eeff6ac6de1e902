"""A study's report as plain content, before any of it is DICOM: its entries, its sentences and its digest."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from pydicom import Dataset
from pydicom.sr.coding import Code

from models.findings import KIDNEY, LIVER, ORGANS, Algorithm
from node.results import codes, coverage
from node.results.character import character_lines
from node.results.identity import identity_of
from node.results.listing import Entry, entries_of
from node.results.objects import SourceImage, Verification
from node.results.sources import Source, places, read_sources
from node.results.wording import counted, kind_of, sentence_case

Line = tuple[Code, str]


@dataclass(frozen=True)
class Report:
    """`sources` are the analysed images. `entries` are sent, and `withheld` are those that a review didn't accept."""

    images: Sequence[SourceImage]
    sources: Sequence[Source]
    entries: Sequence[Entry]
    withheld: Sequence[Entry]
    verification: Verification | None

    @classmethod
    def of(cls, images: Sequence[SourceImage], verification: Verification | None = None) -> "Report":
        """`images` is the whole study in order of arrival, with the images that were skipped or failed."""
        sources = read_sources(images)
        listed = entries_of(sources)
        entries = [entry for entry in listed if verification is None or entry.key in verification.accepted]
        return cls(images, sources, entries, [entry for entry in listed if entry not in entries], verification)

    @property
    def has_findings(self) -> bool:
        return any(source.image.result.findings for source in self.sources)

    @cached_property
    def evidence(self) -> Sequence[Source]:
        """The images that the report is about. One that withdraws an earlier version may have only skipped ones."""
        return self.sources or read_sources(self.images, "skipped")

    @cached_property
    def identity(self) -> Dataset:
        """From the image that came last, which carries any correction."""
        return identity_of(self.evidence[-1].header) if self.evidence else Dataset()

    @cached_property
    def algorithms(self) -> list[Algorithm]:
        results = [image.result for image in self.images]
        used = {algorithm for result in results for algorithm in result.algorithms}
        used |= {finding.algorithm for result in results for finding in result.findings}
        return sorted(used, key=lambda algorithm: (algorithm.name, algorithm.version, algorithm.weights_sha256))

    @property
    def notice(self) -> str:
        checked = "Reviewed by a person" if self.verification else "Unverified"
        return f"Machine-made (AI). {checked}. Not for diagnosis."

    @cached_property
    def lines(self) -> list[Line]:
        """The report in sentences, each under the concept that names it in the SR."""
        return [
            (codes.NOTICE, self.notice),
            *((codes.FINDING, entry.description) for entry in self.entries),
            *character_lines(self.sources, self.entries, self.withheld),
            *((codes.SUMMARY, sentence) for sentence in self._summary()),
            (codes.LOOKED_FOR, self._looked_for()),
            *((codes.LOOKED_FOR, sentence) for sentence in coverage.frames_covered(self.sources)),
            (codes.ANALYSED, f"{len(self.sources)} of {len(self.images)}"),
            *((codes.SKIPPED, sentence) for sentence in self._skipped()),
            *((codes.SCALE, sentence) for sentence in self._scales()),
            *((codes.MODEL, f"{model.name} {model.version}") for model in self.algorithms),
        ]

    @property
    def digest(self) -> str:
        """A SHA-256 of what a reader would see and whom it is about, and nothing of when it is made."""
        facts = [
            [(element.keyword, str(element.value)) for element in self.identity.iterall() if element.VR != "SQ"],
            sorted((source.study_uid, source.series_uid, source.uid) for source in self.evidence),
            [[view.key for view in entry.views] for entry in self.entries],
            [text for _, text in self.lines],
            [model.weights_sha256 for model in self.algorithms],
            self.verification and self.verification.name,
        ]
        return hashlib.sha256(ascii(facts).encode()).hexdigest()

    def _summary(self) -> Iterator[str]:
        for organ in (LIVER, KIDNEY):
            seen = [source for source in self.sources if any(f.kind == organ for f in source.image.result.findings)]
            if seen:
                where = f"{organ.capitalize()} seen on {counted(len(seen), 'image')} ({places(seen)})."
                yield " ".join([where, *self._outcomes(organ, seen)])
            elif any(organ in model.kinds for model in self.algorithms):
                yield f"{organ.capitalize()} not recognised on any image, so not examined."
        lesions = [entry.view for entry in self.entries if entry.finding.is_lesion]
        if len({(view.source, view.finding.frame, view.finding.region) for view in lesions}) > 1:
            yield "Findings on different images may show the same lesion: this is not a count of lesions."
        if sum(entry.finding.kind == KIDNEY for entry in self.entries) > 1 and any(
            entry.finding.kind == KIDNEY and entry.finding.side is None for entry in self.entries
        ):
            yield "Where the images don't state the side, each long-axis view is listed: two may show one kidney."
        if self.withheld:
            yield f"Not accepted on review, and left out: {', '.join(entry.code for entry in self.withheld)}."

    def _outcomes(self, organ: str, seen: Sequence[Source]) -> Iterator[str]:
        sought = {kind for source in seen for model in source.image.result.algorithms for kind in model.kinds}
        lesions = sorted(kind for kind in sought - ORGANS if kind_of(kind).organ == organ)
        found = {entry.finding.kind for entry in (*self.entries, *self.withheld)}
        if organ == KIDNEY:
            yield from coverage.kidneys_covered(seen, (*self.entries, *self.withheld))
        if not lesions:
            yield "It was not examined for lesions."
        for kind in lesions:
            name = kind_of(kind).name
            if listed := [entry.code for entry in self.entries if entry.finding.kind == kind]:
                yield f"{sentence_case(name)}: {', '.join(listed)}."
            else:
                yield f"No {name.removeprefix('possible ')} {'accepted on review' if kind in found else 'found'}."

    def _looked_for(self) -> str:
        known = {kind for model in self.algorithms for kind in model.kinds} - {LIVER}
        kinds = sorted(known, key=lambda kind: (kind_of(kind).organ != LIVER, kind != KIDNEY, kind))
        names = ["kidney length" if kind == KIDNEY else kind_of(kind).name.removeprefix("possible ") for kind in kinds]
        sought = sentence_case(", ".join(names) or "liver outline")
        return f"{sought}, and nothing else. The absence of a finding doesn't mean normal."

    def _skipped(self) -> list[str]:
        reasons = Counter(image.result.reason or "" for image in self.images if image.result.status != "analysed")
        whole = [f"{counted(count, 'image')}: {reason}" for reason, count in sorted(reasons.items())]
        return [*whole, *coverage.panes_left_out(self.sources)] or ["None"]

    def _scales(self) -> list[str]:
        notes: dict[str, list[str]] = {}
        for entry in self.entries:
            if entry.finding.calipers and entry.view.region:
                notes.setdefault(entry.view.region.scale_note, []).append(entry.code)
        return [f"{', '.join(listed)}: {note}" if len(notes) > 1 else note for note, listed in notes.items()]
