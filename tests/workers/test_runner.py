import errno

import pytest
from sqlalchemy import event
from sqlalchemy.exc import OperationalError

from db.tables import Image, Job
from node import retention
from tests.support.node import new_study


def failing(node, monkeypatch, error):
    def analyse(panes):
        raise error

    monkeypatch.setattr(node.analyser, "analyse", analyse)
    monkeypatch.setattr("workers.runner._OUTAGE_SECONDS", 3600)
    monkeypatch.setattr("workers.runner._RETRY_SECONDS", 3600)
    node.send(*new_study())
    for _ in range(4):
        node.hurry()
        node.work()


def test_an_image_that_keeps_raising_fails_after_three_tries(node, monkeypatch, caplog):
    failing(node, monkeypatch, RuntimeError("Quillfeather"))
    assert node.rows(Image)[0].reason == "The analysis kept failing. Internal error (RuntimeError)."
    assert node.states() == ["failed"] and caplog.text.count("failed, at attempt") == 3


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "Full"), OperationalError("", None, Exception("away"))])
def test_an_outage_costs_a_job_no_attempt(node, monkeypatch, error):
    failing(node, monkeypatch, error)
    assert [job.attempts for job in node.rows(Job)] == [0]
    monkeypatch.undo()
    node.hurry()
    node.work()
    assert node.states() == ["delivered"]


def test_no_statement_on_a_studys_path_walks_a_table_that_grows(start_node, pacs):
    senders = [{"ae_title": "US1", "host": "127.0.0.1", "archive": True}]
    node = start_node(destinations=[pacs.destination()], senders=senders, retention={"delivered_days": 0})
    engine, seen = node.node.database.engine, {}
    event.listen(engine, "before_cursor_execute", lambda *call: seen.update({} if call[5] else {call[2]: call[3]}))
    images = new_study(2)
    node.process(*images)
    images[0].InstitutionName = "Again"
    node.process(*images)
    retention.expire(node.node)
    statements = {sql: values for sql, values in seen.items() if sql.split()[0] in ("SELECT", "UPDATE", "DELETE")}
    with engine.connect() as connection:
        plans = {
            sql: [row[3] for row in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", values)]
            for sql, values in statements.items()
        }
    walks = ("SCAN studies", "SCAN images", "SCAN results", "SCAN reports", "SCAN deliveries", "SCAN jobs")
    by_state = ("ix_deliveries_state_destination", "ix_studies_state_changed_at")
    slow = {sql: p for sql, p in plans.items() if any(s.startswith(walks) or any(i in s for i in by_state) for s in p)}
    assert len(plans) > 20 and slow == {}
    (claim,) = (plan for sql, plan in plans.items() if "ORDER BY jobs.priority" in sql)
    assert "TEMP B-TREE" not in str(claim), "taking a job must not sort the backlog"
