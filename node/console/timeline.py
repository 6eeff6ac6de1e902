"""A study's audit events as a short story: forty images that arrive together are one line."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Engine

from db.audit.actions import Action, Outcome
from db.audit.chain import Event
from db.audit.query import Query, stream
from db.audit.trail import storable
from db.tables import Study

TOGETHER = timedelta(minutes=10)
TITLES: dict[str, str] = {
    Action.OBJECT_RECEIVE: "Received",
    Action.OBJECT_COMPARE: "Compared with an earlier copy",
    Action.IMAGE_ANALYSE: "Analysis",
    Action.IMAGE_EXPLAIN: "Explanation asked for",
    Action.RESULT_CREATE: "Results made",
    Action.DELIVERY_SEND: "Delivery",
    Action.DELIVERY_COMMIT: "Storage commitment",
    Action.DELIVERY_PARK: "Delivery parked",
    Action.DELIVERY_RETRY: "Retry asked for",
    Action.STUDY_FETCH: "Fetched",
    Action.STUDY_CONFIRM: "Looked for in the archive",
    Action.STUDY_HOLD: "Held",
    Action.STUDY_RELEASE: "Released",
    Action.STUDY_CLOSE: "Closed",
    Action.STUDY_RESEND: "Resend asked for",
    Action.STUDY_REPROCESS: "New analysis asked for",
    Action.STUDY_DELETE: "Files deleted",
    Action.STUDY_VIEW: "Viewed",
    Action.STUDY_REVIEW: "Reviewed",
}
_ASKED_FOR = (
    Action.DELIVERY_RETRY,
    Action.STUDY_RELEASE,
    Action.STUDY_RESEND,
    Action.STUDY_REPROCESS,
    Action.STUDY_REVIEW,
)


@dataclass
class Step:
    first: Event
    last: Event
    count: int = 1

    @property
    def title(self) -> str:
        if self.first.action == Action.IMAGE_ANALYSE and self.first.outcome == Outcome.SUCCESS:
            return "Skipped" if self.first.reason else "Analysed"
        return TITLES.get(self.first.action, self.first.action)


def timeline(engine: Engine, study: Study) -> list[Step]:
    steps: list[Step] = []
    running: dict[tuple[str | None, ...], Step] = {}
    for event in stream(engine, Query(study_uid=study.study_uid)):
        # Another patient may share the UID, and what compliance staff look into is not for administrators.
        if event.patient_id not in (None, storable(study.patient_id)) or event.action.startswith("audit."):
            continue
        if event.action in _ASKED_FOR:
            running.clear()  # what it leads to must show after it
        alike = (event.action, event.outcome, event.actor, event.ae_title, event.destination, event.reason)
        if (step := running.get(alike)) and event.time - step.last.time <= TOGETHER:
            step.last, step.count = event, step.count + 1
        else:
            running[alike] = Step(event, event)
            steps.append(running[alike])
    return steps
