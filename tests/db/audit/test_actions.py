import re

from db.audit.actions import Action
from node.syslog.message import KINDS
from tests.support.manual import rows


def test_the_manual_has_every_action_with_the_codes_that_are_sent():
    documented = {row[0]: row[-1] for row in rows("audit-events.md", "Action")}
    assert set(documented) == set(Action)
    for action, kind in KINDS.items():
        sent = [code.value for code in (kind.event_id, kind.type_code) if code]
        assert re.findall(r"\d{6}", documented[action]) == sent, action
