import re
from datetime import timedelta
from io import BytesIO

import numpy as np
import pydicom
import pytest
from PIL import Image

from db import studies
from db.base import now
from db.reviews import Decision, Rate, Review, acceptance
from db.tables import Study
from models.findings import LIVER_MASS
from node.results.wording import kind_of
from tests.support.console import hidden_fields
from tests.support.findings import liver, oval
from tests.support.trails import found

PAGE = "/studies/1/findings"


def form(client, *choices):
    html = client.get(PAGE).text
    keys = dict.fromkeys(re.findall(r'type="radio" name="(\w+)"', html))
    return hidden_fields(html) | dict(zip(keys, choices, strict=False))


def two_masses(site, route="read"):
    site.add_study(route)
    site.add_image(1, liver(), oval(LIVER_MASS, 100, 100, 80, 50), oval(LIVER_MASS, 230, 150, 30, 20))
    site.work()
    return site.client("radiologist")


def lengths(path):
    items = pydicom.dcmread(path).iterall()
    return {float(element.value) for element in items if element.keyword == "NumericValue" and element.value > 1}


def test_nothing_goes_before_a_review_and_then_only_what_was_accepted(make_site, database_url):
    site = make_site(database_url=database_url)
    client = two_masses(site)
    assert (site.study(1).state, site.study(1).sent) == ("review", [])
    assert "Accept or reject L2 too" in client.post(PAGE, data=form(client, "accept")).text
    assert client.post(PAGE, data=form(client, "reject", "accept")).status_code == 303
    site.work()
    (sr,) = site.study(1).sent
    assert lengths(sr) == {15.0, 10.0}
    assert pydicom.dcmread(sr).VerifyingObserverSequence[0].VerifyingObserverName == "Test Reader"
    (event,) = found(site.database, action="study.review")
    assert (event.actor, event.patient_id, event.facts["rejected"][0][:3]) == ("radiologist", "P1", "L1:")

    client.post(PAGE, data=form(client, "accept", "reject"))
    site.work()
    assert lengths(site.study(1).sent[1]) == {40.0, 25.0}
    with site.database.read() as session:
        by_model, by_scanner = acceptance(session)
    assert by_model[LIVER_MASS, "liver_mass 1.2.0"].recent == by_scanner[LIVER_MASS, "Simulator"].recent == Rate(1, 2)


def test_a_signature_never_covers_an_image_that_the_reader_was_not_shown(site):
    client = two_masses(site)
    stale = form(client, "accept", "accept")
    site.add_image(1, liver())
    site.work()
    response = client.post(PAGE, data=stale)
    assert response.status_code == 409 and "has changed" in response.text

    client.post(PAGE, data=form(client, "accept", "accept"))
    site.add_image(1, liver())
    assert "still arriving" in client.post(PAGE, data=form(client, "accept", "accept")).text
    site.work()
    assert (site.study(1).state, site.study(1).sent) == ("review", [])


def test_a_study_without_lesions_is_signed_too(site):
    site.add_image(site.add_study("read"), liver())
    site.work()
    client = site.client("radiologist")
    assert "No liver mass found" in client.get(PAGE).text
    client.post(PAGE, data=form(client))
    site.work()
    assert pydicom.dcmread(*site.study(1).sent).VerificationFlag == "VERIFIED"


def test_a_review_on_another_route_only_counts_and_never_signs(site):
    client = two_masses(site, "direct")
    client.post(PAGE, data=form(client, "accept", "reject"))
    site.work()
    assert len(site.study(1).sent) == 1 and "50%" in client.get("/acceptance").text
    with site.node.write() as session:
        study = session.get_one(Study, 1)
        study.images[0].route = "read"
        studies.report_again(session, study)
    site.work()
    assert site.study(1).state == "review"


def test_each_picture_outlines_its_own_finding_and_is_audited(site):
    client = two_masses(site)
    first, second = re.findall(r'class="marked" src="([^"]+)"', client.get(PAGE).text.replace("&amp;", "&"))

    def outlined(address):
        pixels = np.asarray(Image.open(BytesIO(client.get(address).content))).astype(int)
        marks = np.abs(pixels - kind_of(LIVER_MASS).colour).sum(axis=2) < 90
        ends = ((100 - 38.4, 100 - 11.2), (230 - 14.4, 150 - 4.2))
        return [marks[round(y * 2.5) - 14 :, round(x * 2.5) - 9 :][:28, :18].any() for x, y in ends]

    assert [outlined(each) for each in (first, second, f"{first}&plain=1")] == [[1, 0], [0, 1], [0, 0]]
    assert [bool(event.instance_uid) for event in found(site.database, action="study.view")] == [0, 1, 1, 1]


def test_deleted_or_missing_images_are_explained(site):
    client = two_masses(site)
    site.files[1].images[0].path.unlink()
    assert "missing" in client.get(PAGE).text and client.get("/images/1").status_code == 404
    with site.node.write() as session:
        session.get_one(Study, 1).deleted_at = now()
    assert "have been deleted" in client.get(PAGE).text


def test_a_fall_is_flagged_only_beyond_chance(site):
    cases = [("drifting", 10, 90), ("drifting", 1, 60), ("steady", 10, 90), ("steady", 1, 84), ("steady", 40, 0)]
    for scanner, weeks, accepted in cases:
        facts = {"kind": LIVER_MASS, "model": "m 1", "scanner": scanner}
        review = Review(study_id=site.add_study(), user_name="", full_name="", digest="", verifies=False)
        review.signed_at = now() - timedelta(weeks=weeks)
        review.decisions = [Decision(key=str(n), accepted=n < accepted, **facts) for n in range(100)]
        with site.node.write() as session:
            session.add(review)
    with site.database.read() as session:
        trends = acceptance(session)[1]
    assert [(trend.earlier.share, trend.has_fallen) for trend in trends.values()] == [(0.9, True), (0.9, False)]
    assert Rate(90, 100).interval == pytest.approx((0.8256, 0.9448), abs=1e-4)
