"""An image has come under a UID that the node knows, in other bytes: the same again, a correction, or a clash?"""

from enum import Enum
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from db import arrivals, jobs, studies
from db.audit.actions import Action, Outcome
from db.tables import CURRENT, Image, ImageState, Study, StudyState
from node import routing
from node.context import Node
from node.images.encodings import SOP_CLASSES
from node.images.errors import OutOfScope, UnreadableImage
from node.images.frames import ImageFile, open_image
from node.images.header import read_header
from node.images.layout import find_windows
from node.images.limits import Limits
from node.listener.headers import out_of_scope
from node.sources import route_of

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_ROUNDING = 6
"""Grey levels by which two decoders of one JPEG stream, or two conversions of one colour, may differ."""
_CONTENT = ("ContentSequence", "EncapsulatedDocument", "GraphicAnnotationSequence", "WaveformSequence")
"""What an object says besides its pixels."""


class Verdict(Enum):
    SAME = "It has the pixels, scale and patient of the earlier copy, so it isn't kept twice."
    CORRECTED = "It corrects the patient, study or series of the earlier copy, and takes its place."
    RESTORED = "It takes the place of an earlier copy whose file is gone."
    CLASH = "It has the UID of an earlier image and other content. Both are kept, and only the earlier is reported."


def judge(node: Node, image: Image, earlier: Image | None) -> Verdict:
    if earlier is None or earlier.deleted_at or not (node.folder / earlier.path).exists():
        return Verdict.RESTORED
    if not _same_content(node.folder / earlier.path, node.folder / image.path, node.settings.limits):
        # A sender that mends a damaged object sends it under the same UID.
        return Verdict.RESTORED if earlier.state == ImageState.FAILED else Verdict.CLASH
    same_place = (image.study_id, image.series_uid) == (earlier.study_id, earlier.series_uid)
    return Verdict.SAME if same_place else Verdict.CORRECTED


def _same_content(first: Path, second: Path, limits: Limits) -> bool:
    try:
        with open_image(first) as one, open_image(second) as other:
            if out_of_scope(one.header):  # it is never reported on, but the node may have the only copy
                if any(one.header.get(keyword) != other.header.get(keyword) for keyword in ("SOPClassUID", *_CONTENT)):
                    return False
                if "Rows" not in one.header:
                    return True
            if limits.refusal(pixels_per_frame=one.size[0] * one.size[1], frames_per_object=one.frames):
                return False
            frames = range(1, one.frames + 1)
            return _geometry(one) == _geometry(other) and all(_alike(one.frame(n), other.frame(n)) for n in frames)
    except (OutOfScope, UnreadableImage):
        return False


def _geometry(image: ImageFile) -> object:
    windows = find_windows(image.header, image.size, image.damaged)
    return image.size, image.frames, [(window.region.box, window.region.mm_per_pixel) for window in windows]


def _alike(one: NDArray[np.uint8], other: NDArray[np.uint8]) -> bool:
    greys = [frame @ _LUMA if frame.ndim == 3 else frame.astype(np.float32) for frame in (one, other)]
    return bool(np.abs(greys[0] - greys[1]).max() <= _ROUNDING)


def settle(node: Node, claim: jobs.Claim, image: Image, verdict: Verdict | None = None) -> None:
    """Compare a repeated image with the earlier one, unless the `verdict` is given, and act on the outcome."""
    with node.database.read() as session:
        earlier = arrivals.earlier(session, image)
    verdict = verdict or judge(node, image, earlier)
    route, clash = route_of(node, image), verdict is Verdict.CLASH
    skipped = None if clash else out_of_scope(read_header(node.folder / image.path, ["SOPClassUID"]))
    with node.write() as session:
        image, current = session.get_one(Image, image.id), arrivals.earlier(session, image)
        if (current and (current.id, current.deleted_at)) != (earlier and (earlier.id, earlier.deleted_at)):
            return jobs.postpone(session, claim, jobs.after(0), counts=False)
        jobs.finish(session, claim)
        study, outcome = image.study, Outcome.FAILURE if clash else Outcome.SUCCESS
        node.record(
            session, Action.OBJECT_COMPARE, outcome, study, instance_uid=image.sop_instance_uid, reason=verdict.value
        )
        if verdict is Verdict.SAME and current:
            absorb(node, session, current, image)
            study.object_count -= 1
            node.folder.condemn(image.path)
            session.delete(image)
        else:
            if clash:
                image.state, image.reason = ImageState.CONFLICT, verdict.value
            else:
                _take_place(session, image, current, skipped)
            studies.forward(session, image, route.forward if route else ())
        session.flush()
        return studies.report_when_ready(session, study)


def absorb(node: Node, session: Session, known: Image, copy: Image) -> None:
    """The copy is dropped, so the known image gets what the copy's route asks for and its own didn't."""
    known.from_archive |= copy.from_archive
    route = routing.named(node.settings, copy.route)
    if route is None or known.state not in CURRENT:
        return
    studies.forward(session, known, route.forward)
    unseen = known.state in (ImageState.RECEIVED, ImageState.SKIPPED) and known.sop_class_uid in SOP_CLASSES
    if unseen and routing.skip_reason(routing.named(node.settings, known.route)) and not routing.skip_reason(route):
        known.state, known.route = ImageState.RECEIVED, route.name
        known.calling_ae, known.called_ae = copy.calling_ae, copy.called_ae
        study = known.study
        study.route, study.quiet_at = route.name, jobs.after(routing.quiet_seconds(node.settings, route))
        studies.reopen(study)
        jobs.schedule(session, jobs.ANALYSE, known.id, study.priority)


def _take_place(session: Session, image: Image, earlier: Image | None, skipped: str | None) -> None:
    image.state, image.reason = (ImageState.SKIPPED, skipped) if skipped else (ImageState.RECEIVED, None)
    studies.reopen(image.study)
    if not skipped:
        jobs.add(session, jobs.ANALYSE, image.id, image.study.priority)
    if earlier is None:
        return
    earlier.state, earlier.reason = ImageState.SUPERSEDED, "A later copy has taken its place."
    earlier.study.object_count -= 1
    studies.forward_instead(session, earlier, image)
    if earlier.study is not image.study:
        _correct(session, earlier.study, image.study)


def _correct(session: Session, wrong: Study, right: Study) -> None:
    studies.cancel_results(session, wrong, "The patient or study was corrected before it was sent.")
    wrong.quiet_at = max(wrong.quiet_at, right.quiet_at)  # the rest of its images are likely to follow
    studies.report_again(session, wrong)
    for sibling in studies.siblings(session, wrong):
        if sibling.state == StudyState.HELD:
            studies.report_again(session, sibling)
