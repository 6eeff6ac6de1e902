import subprocess
import sys
from html import escape

import pytest

from db import users
from db.audit.actions import Action, Outcome
from db.tables import Study
from models.findings import LIVER_MASS
from node.console.pages import models
from tests.support.findings import oval
from tests.support.needs import ROOT
from tests.support.trails import found, note

ROLES = {"admin", "radiologist", "compliance"}
ADMIN, READER, AUDITOR = ({role} for role in ("admin", "radiologist", "compliance"))
OPEN = {"GET /login", "POST /login", "GET /healthz", "GET /readyz", "GET /metrics"}
ALLOWED = {
    "GET /": ROLES,
    "GET /account": ROLES,
    "POST /account": ROLES,
    "GET /overview": ADMIN,
    "GET /queues": ADMIN,
    "POST /queues": ADMIN,
    "GET /destinations": ADMIN,
    "POST /destinations": ADMIN,
    "GET /routes": ADMIN,
    "GET /studies": ADMIN | READER,
    "POST /studies": ADMIN | READER,
    "GET /studies/{number}": ADMIN,
    "POST /studies/{number}": ADMIN,
    "GET /studies/{number}/findings": READER,
    "POST /studies/{number}/findings": READER,
    "GET /images/{number}": READER,
    "GET /images/{number}/explanation": READER,
    "POST /images/{number}/explanation": READER,
    "GET /review": READER,
    "GET /acceptance": ADMIN | READER,
    "GET /models": ADMIN | READER,
    "GET /models/{name}": ADMIN | READER,
    "GET /audit": AUDITOR,
    "POST /audit": AUDITOR,
    "GET /patient": AUDITOR,
    "POST /patient": AUDITOR,
    "GET /chain": AUDITOR,
    "POST /chain": AUDITOR,
    "POST /logout": ROLES,
}
MARKUP = '<img src=x onerror="alert(1)">\'{{7*7}}'


def address(route):
    return route.split()[1].format(number=1, name="liver") + "?do=retry&patient_id=P1"


@pytest.fixture(autouse=True)
def bundle(tmp_path, monkeypatch):
    for name, text in {
        "configs/metadata.json": '{"name": "liver", "version": "1", "description": "", "weights_sha256": "ab"}',
        "docs/README.md": f"# Card\n\n{MARKUP}\n\n[a](javascript:b)\n\n| Dice |\n|---|\n| 0.9 |",
    }.items():
        (path := tmp_path / "bundles" / "liver" / name).parent.mkdir(parents=True)
        path.write_text(text)
    monkeypatch.setattr(models, "BUNDLES", tmp_path / "bundles")


def test_every_route_refuses_no_login_the_wrong_role_and_a_forged_form(site):
    site.add_image(site.add_study("read"), oval(LIVER_MASS))
    site.work()
    served = {f"{method.upper()} {path}" for path, item in site.app.openapi()["paths"].items() for method in item}
    assert served == OPEN | set(ALLOWED)

    clients = {role: site.client(role) for role in ROLES}
    nobody, refusals = site.client(), 0
    for route, allowed in ALLOWED.items():
        method, path = route.split()[0], address(route)
        response = nobody.submit(path, page="/login") if method == "POST" else nobody.get(path)
        assert (response.status_code, response.headers["location"][:7], response.text) == (303, "/login?", ""), route
        for role, client in clients.items():
            if method == "POST":
                assert client.post(path, data={"csrf": "é"}).status_code == 403, route
                assert client.submit(path, headers={"Sec-Fetch-Site": "same-site"}).status_code == 403, route
                refusals += 2
            response = client.submit(path, {"destination": "pacs"}) if method == "POST" else client.get(path)
            if role in allowed:
                assert response.status_code in ((200, 303) if method == "GET" else (303, 400, 409)), (route, role)
                assert not response.headers.get("location", "").startswith("/login?"), (route, role)
            else:
                assert response.status_code == 403 and "This needs the role" in response.text, (route, role)
                refusals += 1
            assert response.headers["cache-control"] == "no-store"
    assert len(found(site.database, action="console.access", outcome=Outcome.REFUSED)) == refusals


def test_the_open_pages_name_no_patient(site):
    site.add_image(site.add_study(patient_id="SECRET", patient_name="SECRET", accession_number="SECRET"), skipped="No.")
    responses = [site.client().get(path) for path in ("/login", "/healthz", "/readyz", "/metrics", "/docs")]
    assert [response.status_code for response in responses] == [200, 200, 503, 200, 404]
    assert not any("SECRET" in response.text for response in responses)


def test_a_senders_text_stays_text_on_every_page(make_site, database_url):
    site = make_site(database_url=database_url)
    columns = ("patient_id", "patient_name", "issuer", "birth_date", "accession_number", "description", "calling_ae")
    number = site.add_study("read", **dict.fromkeys(columns, MARKUP))
    site.add_image(number, oval(LIVER_MASS), scanner=MARKUP)
    site.add_image(number, skipped=MARKUP)
    site.work()
    note(
        site.database,
        Action.DELIVERY_SEND,
        patient_id=MARKUP,
        destination=MARKUP,
        address=MARKUP,
        details={"kind": MARKUP},
    )
    users.add_user(site.database, "all", "x1y2z3" * 2, roles=users.Role, full_name="<img src>", actor="os:test")
    client = site.client()
    client.log_in("all", "x1y2z3" * 2)
    asked = dict.fromkeys(("text", "patient_id", "station"), MARKUP)
    pages = {path: client.get(path, params=asked) for path in ("/review", "/studies/1/findings")}
    key = pages["/studies/1/findings"].text.split('type="radio" name="')[1].split('"')[0]
    client.submit("/studies/1/findings", {key: "accept"}, "/studies/1/findings")
    site.work()
    with site.node.write() as session:
        session.get_one(Study, number).deliveries[0].reason = MARKUP
    paths = ("/studies", "/studies/1", "/acceptance", "/queues", "/routes", "/models/liver", "/audit", "/patient")
    pages |= {path: client.get(path, params=asked) for path in paths}
    for path, response in pages.items():
        assert response.status_code == 200 and escape("<img src=x") in response.text, path
        assert "<img src=x" not in response.text and "<img src>" not in response.text, path
        assert "default-src 'none'" in response.headers["content-security-policy"]
    assert "<td>0.9</td>" in pages["/models/liver"].text and 'href="javascript' not in pages["/models/liver"].text
    for path in ("/overview", "/destinations", "/chain", "/studies?text=%00%ff&state=%00", "/patient?patient_id=%00"):
        assert client.get(path).status_code == 200, path


@pytest.mark.parametrize(
    ("role", "cases"),
    [
        ("admin", {"/studies/9": 404, "/studies/x": 400, f"/studies/{10**30}": 400, "/studies?since=soon": 400}),
        (
            "radiologist",
            {"/images/9": 404, "/images/1?finding=5": 404, "/images/1?label=x": 400, "/models/%2e%2e": 404},
        ),
        ("compliance", {"/audit?action=x": 400, "/audit?timezone=x": 400, "/audit?download=x": 400, "/nowhere": 404}),
    ],
)
def test_a_wrong_address_gets_a_page_that_says_so(site, role, cases):
    site.add_image(site.add_study(), oval(LIVER_MASS))
    client = site.client(role)
    for path, status in cases.items():
        response = client.get(path)
        assert response.status_code == status and 'role="alert"' in response.text, path
    assert client.post("/login", data={"name": "x" * 200_000}).status_code == 413


def test_the_console_never_imports_torch():
    code = "import sys, node.console.server; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0
