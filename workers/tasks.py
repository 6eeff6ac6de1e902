"""What each duty does with a job that it has claimed. Every one of them can safely run twice."""

from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Protocol, Self, cast

from db import jobs, studies
from db.audit.actions import Action, Outcome
from db.base import now
from db.tables import Image, ImageState
from models.findings import KIDNEY, LIVER, LIVER_MASS, ImageResult
from node import repeats, reporting, routing
from node.context import Node
from node.delivery.outbox import deliver
from node.labs.store import matcher
from node.sources import as_stored, route_of
from workers import explanation
from workers.analysis import PaneAnalyser, analyse_file

if TYPE_CHECKING:
    from models.analyser import Analyser


class Models(PaneAnalyser, Protocol):
    def only(self, kinds: Collection[str]) -> Self: ...


@dataclass(frozen=True)
class Task:
    """`give_up` ends a job that keeps failing, with the reason. Without one, the job is tried for ever."""

    run: Callable[[jobs.Claim], None]
    give_up: Callable[[jobs.Claim, str], None] | None = None


def analysis_task(node: Node, models: Callable[[], Models]) -> Task:
    return Task(lambda claim: _analyse(node, claim, models()), lambda claim, reason: _fail(node, claim, reason))


def report_task(node: Node) -> Task:
    return Task(lambda claim: reporting.report(node, claim), lambda claim, why: reporting.give_up(node, claim, why))


def delivery_task(node: Node, stopping: Callable[[], bool]) -> Task:
    return Task(lambda claim: deliver(node, claim, stopping))


def _image(node: Node, claim: jobs.Claim) -> Image:
    with node.database.read() as session:
        return session.get_one(Image, claim.subject)


def _analyse(node: Node, claim: jobs.Claim, models: Models) -> None:
    image = _image(node, claim)
    if image.state == ImageState.REPEATED:
        return repeats.settle(node, claim, image)
    if image.state == ImageState.ANALYSED:  # the job is a reader's request
        return explanation.answer(node, claim, image, cast("Analyser", models))
    route = route_of(node, image)
    if reason := routing.skip_reason(route):
        return _store(node, claim, ImageResult(image.sop_instance_uid, "skipped", reason))
    if route and route.models:
        kinds = (kind for model in models.algorithms for kind in model.kinds)
        models = models.only([k for k in kinds if (LIVER if k in (LIVER, LIVER_MASS) else KIDNEY) in route.models])
    return _store(node, claim, analyse_file(node.folder / image.path, models, node.settings.limits, matcher(node)))


def _fail(node: Node, claim: jobs.Claim, reason: str) -> None:
    image = _image(node, claim)
    if image.state == ImageState.REPEATED:
        return repeats.settle(node, claim, image, repeats.Verdict.CLASH)
    if image.state == ImageState.ANALYSED:
        return explanation.give_up(node, claim, image, reason)
    return _store(node, claim, ImageResult(image.sop_instance_uid, "failed", f"The analysis kept failing. {reason}"))


def _store(node: Node, claim: jobs.Claim, result: ImageResult) -> None:
    stored = as_stored(result)
    used = {"factors": [asdict(one) for one in result.factors if one.value is not None]} if result.factors else {}
    with node.write() as session:
        is_done = jobs.finish(session, claim)
        image = session.get_one(Image, claim.subject)
        if is_done and image.state == ImageState.RECEIVED:  # else it is to be done again, or a copy has its place
            image.state, image.reason, image.result, image.analysed_at = result.status, result.reason, stored, now()
        node.record(
            session,
            Action.IMAGE_ANALYSE,
            Outcome.FAILURE if result.status == "failed" else Outcome.SUCCESS,
            image.study,
            instance_uid=image.sop_instance_uid,
            models=result.algorithms,
            reason=result.reason,
            details={"status": result.status, "findings": [finding.kind for finding in result.findings], **used},
        )
        studies.report_when_ready(session, image.study)
