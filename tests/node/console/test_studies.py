import re
from datetime import timedelta

from db.audit.actions import Action
from db.base import now
from db.tables import Study
from models.findings import LIVER_MASS
from node.console.activity import activity
from node.console.charts import Axes
from node.console.timeline import timeline
from tests.support.findings import liver, oval
from tests.support.trails import found


def listed(response):
    return [int(number) for number in re.findall(r'href="/studies/(\d+)', response.text)]


def test_a_study_is_found_as_people_type_it(make_site, database_url):
    site = make_site(database_url=database_url)
    site.add_study(patient_name="MÜLLER^ANNA", patient_id="ab007", accession_number="X100", state="failed")
    site.add_study(patient_name="Иванов^Пётр", patient_id="50%", received_at=now() - timedelta(days=9))
    client = site.client("admin")
    for asked, expected in [
        *(({"text": text}, [1]) for text in ("anna müller", "Müller, A", " AB007 ", "x1", site.study(1).study_uid)),
        *(({"text": text}, [2]) for text in ("иванов", "50%")),
        *(({"text": text}, []) for text in ("%", "_", ",", "' OR 1=1 --")),
        ({"state": "failed"}, [1]),
        ({"since": "7d"}, [1]),
        ({"until": "yesterday"}, [2]),
        ({}, [2, 1]),
    ]:
        assert listed(client.get("/studies", params=asked)) == expected, asked
    assert found(site.database, action="study.search", patient_id="50%")[0].facts == {"text": "иванов", "shown": [2]}


def test_pages_of_studies_leave_none_out(site):
    with site.node.write() as session:
        session.add_all(Study(study_uid=str(n), state="held" if n % 2 else "failed") for n in range(1, 121))
    client = site.client("admin")
    first = client.get("/studies?state=held")
    second = client.get(re.search(r'rel="next" href="([^"]+)', first.text)[1].replace("&amp;", "&"))
    assert listed(first) + listed(second) == list(range(119, 0, -2)) and 'rel="next"' not in second.text


def test_the_timeline_joins_what_is_alike_and_keeps_each_reason(site):
    site.add_study()
    for reason in (None, "Colour Doppler.", None, "No organ.", "Colour Doppler."):
        site.add_image(1, skipped=reason)
    study = site.study(1)
    site.node.note(Action.AUDIT_QUERY, study=study)
    site.node.note(Action.STUDY_VIEW, study_uid=study.study_uid, patient_id="another")
    assert [(step.title, step.count, step.first.reason) for step in timeline(site.database.engine, study)] == [
        ("Received", 5, None),
        ("Analysed", 2, None),
        ("Skipped", 2, "Colour Doppler."),
        ("Skipped", 1, "No organ."),
    ]


def test_a_held_study_is_released_once(site):
    site.add_image(site.add_study(), liver())
    with site.node.write() as session:
        session.get_one(Study, 1).state = "held"
    client = site.client("admin")
    assert "is released" in client.submit("/studies/1?do=release", follow_redirects=True).text
    assert "banner bad" in client.submit("/studies/1?do=release", follow_redirects=True).text
    assert [event.actor for event in found(site.database, action="study.release")] == ["admin"]


def test_activity_counts_each_study_once_and_times_its_first_sr(make_site, database_url):
    site = make_site(database_url=database_url)
    for hours in (0, 3, 30):
        site.add_image(site.add_study(received_at=now() - timedelta(hours=hours)), oval(LIVER_MASS))
    site.work()
    with site.node.write() as session:
        for study in (session.get_one(Study, number) for number in (1, 2, 3)):
            for delivery in study.deliveries:
                delivery.delivered_at = study.quiet_at + timedelta(seconds=study.id * 2 if delivery.kind == "sr" else 1)
    with site.database.read() as session:
        slots, whole = activity(session, 1, 24)
    assert (whole.studies, whole.objects, whole.wait(0.5), whole.wait(0.95)) == (2, 2, 2, 4)
    assert [slot.waits for slot in slots if slot.studies] == [[4], [2]]


def test_a_plots_line_breaks_where_there_is_no_value():
    assert Axes.fitting([3, None, 31], least=2).ticks == (0, 20, 40)
    assert Axes(4, 10, width=8, height=10).line([1, 2, None, 10]) == "M1.0 9.0h0L3.0 8.0h0M7.0 0.0h0"
