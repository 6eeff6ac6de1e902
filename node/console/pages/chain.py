"""The state of the audit chain, and a check of all of it."""

import logging
import threading

from fastapi import APIRouter, Response

from db.audit import forwarding
from db.audit.actions import Action
from db.audit.query import latest
from db.audit.trail import head
from db.audit.verify import check_checkpoints, is_authentic, verify
from node.console.rendering import render
from node.console.visit import Compliance, Visit

router = APIRouter()
log = logging.getLogger(__name__)


class Check:
    """One at a time, in a thread, since a long trail takes minutes. Its verdict is an event in the trail."""

    def __init__(self) -> None:
        self.running = threading.Lock()
        self.done = 0
        self.fault: str | None = None

    def start(self, visit: Visit) -> None:
        if self.running.acquire(blocking=False):
            self.done, self.fault = 0, None
            thread = threading.Thread(target=self._run, args=(visit,), daemon=True)
            thread.start()
            thread.join(2)  # a short trail's verdict is then on the next page

    def _run(self, visit: Visit) -> None:
        database = visit.node.database
        try:
            verdict = verify(database.engine, database.trail, lambda done: setattr(self, "done", done))
            self.fault = verdict.damage.message if verdict.damage else None
            visit.note(Action.AUDIT_VERIFY, **verdict.as_audited())
            self.fault = None  # the trail has the verdict now
        except Exception:  # damage can be of any shape, and must not leave an older, good verdict standing
            log.exception("The check of the audit trail failed.")
            self.fault = self.fault or "The check couldn't be finished: run `sononode audit verify` to see why."
        finally:
            self.running.release()


@router.get("/chain")
def chain(visit: Compliance) -> Response:
    database, syslog = visit.node.database, visit.node.settings.audit.syslog
    check: Check = visit.request.app.state.check
    running = check.running.locked()
    with database.engine.connect() as connection:
        anchoring = check_checkpoints(connection, database.trail)
        newest, verified = head(connection), latest(connection, Action.AUDIT_VERIFY)
        forged = [
            event for event in (verified, newest) if event and not is_authentic(connection, database.trail.keys, event)
        ]
        faults = [
            check.fault,
            verified and verified.reason,
            *(f"The signature of event {event.id} is wrong." for event in forged),
            anchoring.damage and anchoring.damage.message,
        ]
        return render(
            visit.request,
            "chain.html",
            faults=list(dict.fromkeys(filter(None, faults))),
            anchoring=anchoring,
            newest=None if newest in forged else newest,
            verified=None if verified in forged else verified,
            rotated=latest(connection, Action.AUDIT_ROTATE),
            forwarded=syslog and forwarding.progress(connection, syslog.address),
            checked=check.done if running else None,
        )


@router.post("/chain")
def check_chain(visit: Compliance) -> Response:
    visit.request.app.state.check.start(visit)
    return visit.redirect("/chain")
