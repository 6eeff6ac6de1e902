"""A radiologist's review of a study, and when it lets results go out as verified."""

from collections.abc import Mapping

from sqlalchemy.orm import Session

from db import studies
from db.audit.actions import Action
from db.reviews import Decision, Review, latest_review
from db.tables import Study, StudyState
from db.users import User
from node import routing
from node.context import Node
from node.errors import NodeError
from node.results.objects import Verification
from node.results.report import Report

CHANGED = "The study has changed since this page was shown: look at its findings again."
_UNSETTLED = {
    StudyState.RECEIVING: "Its images are still arriving or being analysed.",
    StudyState.HELD: "An administrator must release it first.",
}


def verification(session: Session, study: Study, report: Report) -> Verification | None:
    """The latest review, if it was of exactly this unverified report. A late image or a new model needs a new one."""
    review = latest_review(session, study)
    if review is None or review.digest != report.digest:
        return None
    accepted = frozenset(decision.key for decision in review.decisions if decision.accepted)
    return Verification(review.full_name, review.signed_at, accepted)


def needs_review(node: Node, study: Study) -> bool:
    """Whether its results wait for one. Otherwise a review only counts towards the acceptance rates."""
    route = routing.named(node.settings, study.route)
    return study.state == StudyState.REVIEW or bool(route and route.review)


def obstacle(study: Study) -> str | None:
    """Why it can't be reviewed now."""
    return "Its images have been deleted." if study.deleted_at else _UNSETTLED.get(StudyState(study.state))


def sign(node: Node, study: Study, report: Report, accepted: Mapping[str, bool], user: User, address: str) -> None:
    """Store a decision for each of the report's entries, by key. `study` is as it was read with the report's images."""
    if undecided := [entry.code for entry in report.entries if entry.key not in accepted]:
        raise NodeError(f"Accept or reject {', '.join(undecided)} too.")
    review = Review(study_id=study.id, user_name=user.name, full_name=user.full_name, digest=report.digest)
    with node.write() as session:
        current = session.get_one(Study, study.id)
        if current.revision != study.revision or obstacle(current):
            raise NodeError(obstacle(current) or CHANGED)
        scanners = {node.folder / image.path: image.scanner for image in studies.reported_images(session, current)}
        review.decisions = [
            Decision(
                key=entry.key,
                accepted=accepted[entry.key],
                kind=entry.finding.kind,
                model=f"{entry.finding.algorithm.name} {entry.finding.algorithm.version}",
                scanner=scanners[entry.image.path],
            )
            for entry in report.entries
        ]
        session.add(review)
        details = {
            "accepted": [entry.description for entry in report.entries if accepted[entry.key]],
            "rejected": [entry.description for entry in report.entries if not accepted[entry.key]],
            "digest": review.digest,
        }
        facts = {"actor": user.name, "address": address, "models": report.algorithms, "details": details}
        node.record(session, Action.STUDY_REVIEW, study=current, **facts)
        if needs_review(node, current):
            studies.report_again(session, current)
