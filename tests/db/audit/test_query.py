from datetime import timedelta

import pytest
from sqlalchemy import event as hooks

from db.audit import query, trail
from db.audit.actions import Action, Outcome
from db.audit.chain import moment
from db.audit.query import Query, page, read_query
from db.audit.reports import patient_report
from db.errors import RecordError
from models.findings import Algorithm
from tests.support.trails import found, note

OLD, NEW = Algorithm("liver_mass", "1.1", "a1" * 32, ()), Algorithm("liver_mass", "1.10", "b2" * 32, ())
ANN = {"patient_id": "007", "accession_number": "A1", "study_uid": "1.2.3"}
BOB = {"patient_id": "7", "accession_number": "A2", "study_uid": "1.2.4"}
WIDE = {"action": "study.view", "ae_title": "US1", "outcome": Outcome.FAILURE, "since": moment(0)}
PACS = {"destination": "pacs", "ae_title": "PACS", "address": "pacs:104", "details": {"kind": "sr"}}


@pytest.fixture
def database(database, monkeypatch):
    monkeypatch.setattr(query, "BATCH", 3)
    note(database, Action.OBJECT_RECEIVE, ae_title="US1", instance_uid="9.1", **ANN)
    note(database, Action.OBJECT_RECEIVE, ae_title="US2", **BOB)
    note(database, Action.RESULT_CREATE, models=[OLD], details={"kind": "sr"}, **ANN)
    note(database, Action.RESULT_CREATE, models=[OLD], details={"kind": "seg"}, **ANN)
    note(database, Action.RESULT_CREATE, models=[NEW], details={"kind": "sr"}, **BOB)
    note(database, Action.DELIVERY_SEND, Outcome.FAILURE, **PACS, **ANN)
    note(database, Action.DELIVERY_SEND, **PACS, **ANN)
    note(database, Action.STUDY_VIEW, actor="rita", **ANN)
    note(database, Action.STUDY_FETCH, actor="os:root", accession_number="A1")
    note(database, Action.ASSOCIATION_OPEN, Outcome.REFUSED, ae_title="US1")
    note(database, Action.OBJECT_RECEIVE, **ANN | {"patient_id": "another under the same study"})
    return database


def ids(events):
    return [event.id for event in events]


def test_each_field_narrows_the_search(database):
    for typed, expected in [
        ({"patient_id": " 007 "}, [1, 3, 4, 6, 7, 8]),
        ({"patient_id": "0%"}, []),
        ({"patient_id": "' OR '1'='1"}, []),
        ({"accession_number": "A2"}, [2, 5]),
        ({"study_uid": "1.2.3", "action": "Delivery"}, [6, 7]),
        ({"instance_uid": "9.1"}, [1]),
        ({"ae_title": "US1"}, [1, 10]),
        ({"ae_title": "US1", "outcome": "Refused"}, [10]),
        ({"actor": "Rita"}, [8]),
        ({"action": "study"}, [8, 9]),
        ({"destination": "pacs", "outcome": "success"}, [7]),
        ({"model": "liver_mass"}, [3, 4, 5]),
        ({"model": "liver_mass@1.1"}, [3, 4]),
        ({"model": "liver_mass 1.10"}, [5]),
        ({"model": "1.1"}, [3, 4]),
        ({"model": "b2b2b2b2"}, [5]),
        ({"model": "liver%"}, []),
        ({"until": "2020"}, []),
        ({"since": "1h", "until": "now", "action": "study.view"}, [8]),
    ]:
        asked = read_query(typed)
        assert ids(query.stream(database.engine, asked)) == expected, typed
        with database.engine.connect() as connection:
            newest = page(connection, asked, limit=2)
            older = page(connection, asked, limit=9, before=newest[-1].id) if newest else []
        assert ids(newest + older) == expected[::-1], typed


def test_a_period_is_right_though_the_clock_stepped_back(database, monkeypatch):
    for second in (10, 30, 12, 5, 11):
        monkeypatch.setattr(trail.time, "time_ns", lambda second=second: second * 10**9)
        note(database)
    start = moment(10**7)
    assert ids(found(database, since=start, until=start + timedelta(seconds=2))) == [12, 16]


def test_the_patient_report_has_all_of_theirs_and_nobody_elses(database):
    report = patient_report(database.engine, "007")
    assert ids(report.events) == [1, 3, 4, 6, 7, 8, 9]
    assert [(tally.names, tally.summary) for tally in report.sent] == [
        (("1.2.3", "pacs", "PACS", "pacs:104"), "sr (failure): 1, sr: 1")
    ]
    assert [tally.names for tally in report.received + report.people] == [
        ("1.2.3", "A1", "US1"),
        ("rita",),
        ("os:root",),
    ]


def test_a_search_for_one_patient_and_anothers_study_joins_no_reports(database):
    note(database, Action.AUDIT_QUERY, **Query(patient_id="7", accession_number="A1").as_audited())
    assert ids(patient_report(database.engine, "7").events) == [2, 5, 12]


def test_a_model_versions_reports_are_listed_once_each(database):
    assert ids(found(database, action="result.create", kind="SR", model="liver_mass@1.1")) == [3]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("asked", "index"),
    [
        *(({field: "x", **WIDE}, field) for field in ("patient_id", "study_uid", "accession_number")),
        ({"ae_title": "US1", "action": "study.view", "outcome": Outcome.REFUSED}, "unsuccessful"),
        ({"action": "result.create", "kind": "sr", "model": "1.1", "outcome": Outcome.SUCCESS}, "reports"),
        ({"action": "user", "destination": "pacs"}, "action"),
    ],
)
def test_a_query_uses_the_index_of_its_narrowest_field(database, asked, index):
    plans = []

    @hooks.listens_for(database.engine, "before_cursor_execute")
    def explain(connection, cursor, statement, parameters, *_):
        plans.extend(row[-1] for row in cursor.execute(f"EXPLAIN QUERY PLAN {statement}", parameters))

    found(database, **asked)
    assert f"ix_audit_events_{index}" in plans[0]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"action": "study.veiw"}, "did you mean study.view"),
        ({"outcome": "ok"}, "success, failure, refused"),
        ({"kind": "report"}, "sr, seg, key_image, original"),
        ({"patient_id": " "}, "patient id to look for is empty"),
        ({"since": "2026-03-05", "until": "2026-03-04"}, "swap"),
    ],
)
def test_a_wrong_query_says_what_to_mend(typed, message):
    with pytest.raises(RecordError, match=message):
        read_query(typed)


def test_asking_about_a_patient_is_an_event_about_that_patient():
    facts = Query(patient_id="007", action="study").as_audited(format="csv")
    assert (facts["patient_id"], facts["details"]) == ("007", {"action": "study", "format": "csv"})
