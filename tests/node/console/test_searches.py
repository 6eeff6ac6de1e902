import re
from html import unescape

import pytest

from tests.support.trails import found, note


def links(response):
    return [unescape(link) for link in re.findall(r'(?:href|action)="([^"]+)', response.text)]


@pytest.mark.parametrize(
    ("role", "path", "field"),
    [
        ("radiologist", "/studies", "text"),
        ("compliance", "/audit", "patient_id"),
        ("compliance", "/patient", "patient_id"),
    ],
)
def test_no_address_names_the_patient_who_was_searched_for(site, role, path, field):
    for patient in ("SECRET", "OTHER"):
        site.add_study(patient_id=patient)
        note(site.database, patient_id=patient)
    client = site.client(role)
    assert f'method="post" action="{path}"' in client.get(path).text
    page = client.submit(path, {field: "SECRET"}, path, follow_redirects=True)
    assert page.text.count("SECRET") > 1 and "OTHER" not in page.text
    assert not any("SECRET" in address for address in (str(page.url), *links(page)))
    assert site.client().get(str(page.url)).headers["location"] == f"/login?next=%2F{path[1:]}"


def test_an_export_keeps_its_search_and_another_login_gets_nothing_from_its_address(site):
    for patient in ("SECRET", "OTHER"):
        note(site.database, patient_id=patient)
    client = site.client("compliance")
    page = client.submit("/audit", {"patient_id": "SECRET"}, follow_redirects=True)
    (export,) = (link for link in links(page) if "download=csv" in link)
    text = client.get(export).text
    assert "SECRET" in text and "OTHER" not in text
    for refused in (site.client("compliance").get(export), client.get("/audit?download=csv&q=é")):
        assert refused.status_code == 400 and "another login" in refused.text
    assert len(found(site.database, action="audit.export")) == 1
