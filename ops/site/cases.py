"""A site's images put through the served analysis, and what training and evaluation take from that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import cv2
import numpy as np
from rich.progress import track

from models.analyser import Analyser
from models.arrays import Image, Points
from models.character.factors import as_array, has_labs
from models.data.example import Example, Organ, outlined
from models.evaluation.trial import Case
from models.findings import KIDNEY, LIVER, LIVER_MASS, RENAL_CYST, Finding, ImageResult
from models.geometry import area, depth_inside, enclosing_circle
from models.networks.spec import HEALTHY
from models.pane import Pane
from node.errors import NodeError
from node.images.colour import separate_colour
from node.images.frames import read_frames
from node.images.header import read_header
from node.images.limits import Limits
from node.labs.matching import Matcher
from ops.site.labelled import Labelled
from ops.site.terms import KIDNEY_CLASSES, MASS_TERMS
from workers.analysis import analyse_file
from workers.panes import read_panes, scan_round


@dataclass(frozen=True)
class Seen:
    image: Labelled
    result: ImageResult
    factors: Image

    def case(self) -> Case:
        """A clip's findings are from frames of the analysis's choosing, so its marks can't be held against them."""
        return Case(self.example(1 if self.image.frames == 1 else 0), self.result.findings)

    def example(self, frame: int) -> Example:
        """In the source's pixels."""
        image = self.image

        def shapes(*terms: str, pairs: bool = False) -> tuple[Points, ...]:
            marks = (mark for mark in image.marks if mark.frame == frame and mark.term in terms)
            return tuple(mark.points for mark in marks if (len(mark.points) == 2) == pairs)

        return Example(
            "site",
            image.name,
            image.patient,
            cache(partial(_grey, image, frame or 1)),
            liver=outlined(max(shapes(LIVER), key=area, default=None), Organ()),
            kidney=outlined(max(shapes(KIDNEY), key=area, default=None), Organ()),
            masses=shapes(*MASS_TERMS),
            cysts=shapes(RENAL_CYST),
            cyst_calipers=shapes(RENAL_CYST, pairs=True),
            diagnoses={name: shapes(term) for term, name in KIDNEY_CLASSES.items() if term in image.terms},
            malignant=image.malignant,
            healthy=HEALTHY in image.terms,
            grade=image.subtype or "",
        )

    def mass(self) -> Finding | None:
        """The found mass that the diagnosis is about: the surest, of those at a mark if there are marks."""
        circles = [enclosing_circle(mark.points) for mark in self.image.marks if mark.term in MASS_TERMS]
        masses = [
            one
            for one in self.result.findings
            if one.kind == LIVER_MASS
            and (not circles or any(enclosing_circle(np.array(one.outlines[0])).box_iou(c) > 0.1 for c in circles))
        ]
        return max(masses, key=lambda one: one.scores["detection"], default=None)

    def kidneys(self, analyser: Analyser) -> Iterator[Example]:
        """Each marked frame, or else the one with the kidney. The models supply the outlines that nobody drew."""
        found = [one for one in self.result.findings if one.kind == KIDNEY]
        places = {one.frame: np.array(one.outlines[0]) for one in found if not self.image.marks}
        places |= {mark.frame: mark.points for mark in self.image.marks if mark.term in (KIDNEY, *KIDNEY_CLASSES)}
        for frame, points in places.items():
            pane = self._pane(frame, points)
            example = replace(self.example(frame), scan=scan_round(analyser, pane, points - pane.origin) + pane.origin)
            if example.kidney.outline is None:
                rings = [np.array(one.outlines[0]) for one in analyser.analyse([pane])[0] if one.kind == KIDNEY]
                nearest = max(rings, key=lambda ring: depth_inside(ring, points.mean(axis=0)), default=None)
                example = replace(example, kidney=outlined(nearest, Organ()))
            yield _in_square_pixels(example, pane.pixel_size[1] / pane.pixel_size[0])

    def _pane(self, frame: int, points: Points) -> Pane:
        corners = [np.array(region.box)[[[0, 1], [2, 1], [2, 3], [0, 3]]] for region in self.result.regions]
        region = int(np.argmax([depth_inside(box, points.mean(axis=0)) for box in corners]))
        (pane,) = read_panes(self.image.path, region, [frame])
        return pane


def analysed(images: Sequence[Labelled], analyser: Analyser, limits: Limits, labs: Matcher, title: str) -> list[Seen]:
    seen = []
    for image in track(images, title, transient=True):
        result = analyse_file(image.path, analyser, limits, labs)
        if result.status == "failed":
            raise NodeError(f"{image.name} can't be analysed: {result.reason}")
        seen.append(Seen(image, result, as_array(labs.factors(read_header(image.path)))))
    return seen


def patient_rows(seen: Sequence[Seen]) -> list[tuple[str, bool, Image]]:
    """Each patient with a diagnosed mass and lab values, once for each distinct set of factors."""
    rows = {
        (one.image.patient, one.image.malignant, one.factors.tobytes()): (
            one.image.patient,
            one.image.malignant,
            one.factors,
        )
        for one in seen
        if one.image.malignant is not None and has_labs(one.factors)
    }
    return list(rows.values())


def _grey(image: Labelled, frame: int) -> Image:
    (pixels,) = read_frames(image.path, [frame])
    return separate_colour(pixels).grey


def _in_square_pixels(example: Example, aspect: float) -> Example:
    def stretched(shapes: tuple[Points, ...]) -> tuple[Points, ...]:
        return tuple(shape * (1, aspect) for shape in shapes)

    kidney = example.kidney.outline
    return replace(
        example,
        read=cache(lambda: cv2.resize(example.read(), None, fx=1, fy=aspect)),
        scan=example.scan_outline() * (1, aspect),
        kidney=outlined(None if kidney is None else kidney * (1, aspect), Organ()),
        masses=(),
        cysts=stretched(example.cysts),
        cyst_calipers=stretched(example.cyst_calipers),
        diagnoses={name: stretched(regions) for name, regions in example.diagnoses.items()},
    )
