"""A radiologist's review of a study, and when it lets results go out as verified."""

from collections.abc import Iterable, Mapping

from sqlalchemy.orm import Session

from db import studies
from db.audit.actions import Action
from db.reviews import Decision, Review, latest_review
from db.tables import Image, Study, StudyState
from db.users import User
from node.context import Node, Person
from node.errors import NodeError
from node.results.objects import Verification
from node.results.report import Report
from node.sources import routes_of

CHANGED = "The study has changed since this page was shown: look at its findings again."
_UNSETTLED = {
    StudyState.RECEIVING: "Its images are still arriving or being analysed.",
    StudyState.HELD: "An administrator must release it first.",
}


def verification(session: Session, study: Study, report: Report) -> Verification | None:
    """The latest review, if it was of exactly this unverified report. A late image or a new model needs a new one."""
    review = latest_review(session, study)
    if review is None or not review.verifies or review.digest != report.digest:
        return None
    accepted = frozenset(decision.key for decision in review.decisions if decision.accepted)
    return Verification(review.full_name, review.signed_at, accepted)


def needs_review(node: Node, study: Study, images: Iterable[Image]) -> bool:
    """Whether its results wait for one. Otherwise a review only counts towards the acceptance rates."""
    return study.state == StudyState.REVIEW or any(route.review for route in routes_of(node, images))


def obstacle(study: Study) -> str | None:
    """Why it can't be reviewed now."""
    return "Its images have been deleted." if study.deleted_at else _UNSETTLED.get(StudyState(study.state))


def sign(node: Node, study: Study, report: Report, accepted: Mapping[str, bool], user: User, address: str) -> Review:
    """Store a decision for each of the report's entries, by key. `study` was read before the report's images."""
    if undecided := [entry.code for entry in report.entries if entry.key not in accepted]:
        raise NodeError(f"Accept or reject {', '.join(undecided)} too.")
    with node.database.read() as session:
        images = studies.reported_images(session, study)
    scanners = {node.folder / image.path: image.scanner for image in images}
    review = Review(study_id=study.id, user_name=user.name, full_name=user.full_name, digest=report.digest)
    review.verifies = needs_review(node, study, images)
    review.decisions = [
        Decision(
            key=entry.key,
            accepted=accepted[entry.key],
            kind=entry.finding.kind,
            model=f"{entry.finding.algorithm.name} {entry.finding.algorithm.version}",
            scanner=scanners.get(entry.image.path, ""),
        )
        for entry in report.entries
    ]
    details = {
        "accepted": [entry.description for entry in report.entries if accepted[entry.key]],
        "rejected": [entry.description for entry in report.entries if not accepted[entry.key]],
        "verifies": review.verifies,
    }
    with node.write() as session:
        current = session.get_one(Study, study.id)
        if current.revision != study.revision or obstacle(current):
            raise NodeError(obstacle(current) or CHANGED)
        session.add(review)
        by = Person(user.name, address)
        node.record(session, Action.STUDY_REVIEW, study=current, by=by, models=report.algorithms, details=details)
        if review.verifies:
            studies.report_again(session, current)
    return review
