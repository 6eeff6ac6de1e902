import pydicom
import pytest

from db.tables import Image
from node import routing
from node.config import Settings
from tests.support.dicom import ScriptedAnalyser
from tests.support.node import new_study
from tests.support.servers import ScriptedPacs


@pytest.mark.parametrize(
    ("pattern", "value", "matches"),
    [
        ("ED*", "ed-2 ", True),
        ("US?", "US12", False),
        ("*[L]*", "Kidney [L]", True),
        ("[KL]*", "Kidney", False),
        (".*", "Kidney", False),
        ("", "", True),
        ("__import__('os')", "Kidney", False),
    ],
)
def test_a_pattern_is_only_text_with_wildcards(pattern, value, matches):
    assert routing.matches(value, [pattern]) == matches


def test_the_first_match_is_taken_and_each_route_has_its_reason():
    routes = [{"name": "ed", "station": "ED*", "body_part": ["LIVER", "ABDOMEN"]}, {"name": "us", "modality": "US"}]
    settings = Settings(routes=[*routes, {"name": "rest"}])
    verdicts = routing.explain(settings, {"station": "ED1", "body_part": "HEART", "modality": "US"})
    assert [(verdict.taken, verdict.why) for verdict in verdicts] == [
        (False, "body_part is 'HEART', not 'LIVER' or 'ABDOMEN'"),
        (True, "modality is 'US'"),
        (False, "an earlier route matches too"),
    ]


def test_routes_choose_destination_priority_and_quiet_period(start_node, pacs):
    routes = [
        {"name": "slow", "study_description": "*research*", "quiet_seconds": 3600},
        {"name": "urgent", "called_ae": "AI_URGENT", "destinations": "ed", "priority": 10},
        {"name": "scanner", "calling_ae": "US1", "destinations": "pacs"},
    ]
    with ScriptedPacs() as ed:
        node = start_node(destinations=[pacs.destination(), ed.destination("ed")], routes=routes)
        node.send(*new_study(PatientID="usual"), *new_study(StudyDescription="Liver Research"))
        node.send(*new_study(PatientID="stray"), calling="US2")
        node.process(*new_study(PatientID="urgent"), called="AI_URGENT")
    assert node.events("image.analyse")[0].patient_id == "urgent"
    assert [[sr.PatientID for sr in each.of("SR")] for each in (pacs, ed)] == [["usual"], ["urgent"]]
    assert node.states() == ["delivered", "receiving", "no_result", "delivered"]
    assert node.rows(Image)[2].reason == routing.NO_ROUTE


def test_a_route_chooses_the_models(start_node):
    class Both(ScriptedAnalyser):
        def only(self, kinds):
            return ScriptedAnalyser(*kinds)

    both = Both()
    both.algorithms += ScriptedAnalyser("kidney", "renal_cyst").algorithms
    node = start_node(analyser=both, routes=[{"name": "renal", "models": "kidney"}])
    node.process(*new_study())
    assert node.events("image.analyse")[0].facts["findings"] == ["kidney", "renal_cyst"]


def test_originals_are_forwarded_once_and_unchanged(start_node, pacs):
    node = start_node(destinations=[pacs.destination()], routes=[{"name": "relay", "models": [], "forward": "pacs"}])
    images = new_study(2)
    images[1].compress(pydicom.uid.RLELossless, generate_instance_uid=False)
    node.process(*images)
    node.process(*pacs.received)
    assert pacs.received == images and node.analyser.panes == 0
    assert pacs.received[1].file_meta.TransferSyntaxUID == pydicom.uid.RLELossless
    assert [event.facts["kind"] for event in node.events("delivery.send")] == ["original"] * 2


def test_a_study_in_flight_follows_routes_that_were_added_since(node, pacs):
    node.send(*new_study())
    node.reconfigure(routes=[{"name": "checked", "review": True}])
    node.work()
    assert node.states() == ["review"] and not pacs.received
