import re
from datetime import timedelta

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy.exc import OperationalError

from db.jobs import DUTIES
from db.tables import Job
from node import health, monitoring
from tests.support.manual import rows
from tests.support.needs import ROOT
from tests.support.node import new_study


def client_of(node):
    app = FastAPI()
    app.include_router(monitoring.router(node.node))
    return TestClient(app)


def scrape(node):
    families = text_string_to_metric_families(client_of(node).get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_ready_means_every_duty_is_served_and_no_queue_is_old(node):
    client = client_of(node)
    assert client.get("/healthz").status_code == 200
    assert len(client.get("/readyz").json()["problems"]) == 4
    with node.node.write() as session:
        for duty in (health.LISTEN, *DUTIES):
            health.beat(session, duty)
    node.send(*new_study())
    assert client.get("/readyz").json() == {"ready": True, "problems": []}
    with node.node.write() as session:
        session.get(Job, 1).run_at -= timedelta(hours=1)
    node.node.folder.min_free_bytes = 10**18
    answer = client.get("/readyz")
    disk, queue = answer.json()["problems"]
    assert answer.status_code == 503 and "disk" in disk and "queue analyse has waited 36" in queue


def test_metrics_follow_the_work_and_name_no_patient(start_node, pacs, database_url):
    pacs.answer = lambda event: 0xC000 if event.dataset.Modality == "SR" else 0xA700
    destination = pacs.destination(kinds=["sr", "key_image"])
    node = start_node(destinations=[destination], database_url=database_url, delivery={"first_retry_seconds": 300})
    node.process(*new_study(2))
    node.send(*new_study())
    values = scrape(node)
    assert (values["sononode_objects_received_total",], values["sononode_reports_total",]) == (3, 1)
    assert values["sononode_queue_jobs", "analyse"] == values["sononode_studies", "parked"] == 1
    assert values["sononode_parked_objects", "pacs"] == 1 and values["sononode_outbox_age_seconds", "pacs"] > 0
    assert values["sononode_images_last_hour", "analysed"] == 2 and "4711" not in str(list(values))


def test_a_study_whose_report_cant_be_built_shows_in_the_metrics(start_node, monkeypatch):
    node = start_node(workers={"max_attempts": 1})
    monkeypatch.setattr("node.reporting.build_objects", None)
    assert scrape(node)["sononode_studies_failed_last_day",] == 0
    node.process(*new_study())
    assert scrape(node)["sononode_studies_failed_last_day",] == 1


def test_a_database_that_is_away_shows_in_both(node, monkeypatch):
    def away():
        raise OperationalError("", None, Exception())

    monkeypatch.setattr(node.node.database, "read", away)
    assert health.problems(node.node) == ["The database doesn't answer."]
    assert scrape(node)["sononode_database_up",] == 0


@pytest.mark.parametrize("place", ["alerts", "manual"])
def test_the_alert_rules_and_the_manual_name_real_metrics(start_node, pacs, place):
    node = start_node(destinations=[pacs.destination()], audit={"syslog": {"host": "127.0.0.1"}})
    real = {key[0] for key in scrape(node)}
    if place == "manual":
        assert {row[0] for row in rows("operations.md", "Metric")} == real
    else:
        assert set() < set(re.findall(r"sononode_\w+", (ROOT / "ops/deploy/alerts.yml").read_text())) <= real
