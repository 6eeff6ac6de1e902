import ssl
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import pytest
from pydantic import ValidationError

from db import logins, users
from db.base import now
from node.console.server import open_console
from node.console.settings import ConsoleSettings
from node.errors import NodeError
from tests.support.certificates import Authority
from tests.support.console import PASSWORD
from tests.support.servers import free_port
from tests.support.trails import found


@pytest.fixture
def later(monkeypatch):
    return lambda **span: monkeypatch.setattr(logins, "now", lambda: now() + timedelta(**span))


def is_in(client):
    return client.get("/account").status_code == 200


def test_a_login_gets_a_new_private_cookie_that_logging_out_ends(site):
    client = site.client()
    client.get("/login")
    before = dict(client.cookies)
    cookie = client.log_in(" Admin ").headers["set-cookie"]
    assert "HttpOnly" in cookie and "Max-Age=43200" in cookie and "SameSite=lax" in cookie
    assert is_in(client) and not is_in(site.client(cookies=before))
    copy = site.client(cookies=dict(client.cookies))
    assert is_in(copy)
    client.submit("/logout")
    assert not is_in(copy)
    events = found(site.database, actor="admin")
    assert [(event.action, event.address) for event in events] == [
        ("user.login", "127.0.0.1"),
        ("user.logout", "127.0.0.1"),
    ]


def test_a_login_needs_its_own_form(site):
    assert site.client().post("/login", data={"name": "admin", "password": PASSWORD}).status_code == 403


def test_a_login_leads_back_to_the_consoles_own_pages_only(site):
    elsewhere = ("//example.org", "/\\example.org", "https://example.org", "/\t/example.org", "/a\r\nb: c")
    for wanted, led in {"/studies?text=a": "/studies?text=a", **dict.fromkeys(elsewhere, "/")}.items():
        assert site.client().log_in("admin", next=wanted).headers["location"] == led


def test_a_login_ends_when_idle_and_at_last_when_busy(site, later):
    idle, busy = site.client("admin"), site.client("admin")
    for minutes in range(25, 12 * 60, 25):
        later(minutes=minutes)
        assert is_in(busy)
        assert minutes != 50 or not is_in(idle)
    later(hours=12, minutes=1)
    assert not is_in(busy)


def test_guesses_are_throttled_alike_for_known_and_unknown_names(site, later):
    client = site.client()
    for name in ("admin", "my secret in the wrong field"):
        assert [client.log_in(name, "guess").status_code for _ in range(6)] == [401] * 5 + [429]
    assert client.log_in("admin").status_code == 429
    assert client.log_in("compliance").status_code == 303
    assert site.client(address="127.0.0.2").log_in("admin").status_code == 303
    later(minutes=16)
    assert client.log_in("admin").status_code == 303
    events = found(site.database, action="user.login")
    assert sum(event.outcome == "refused" for event in events) == 13
    assert "secret" not in str(events) and "guess" not in str(events)


def test_guesses_at_once_from_many_places_or_at_many_names_are_throttled(make_site, database_url):
    database = make_site(database_url=database_url).database

    def judged(name, address):
        with pytest.raises((logins.Throttled, logins.WrongPassword)) as refusal:
            logins.check_password(database, name, "guess", address)
        return refusal.type is logins.WrongPassword

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(lambda number: judged("admin", f"10.0.0.{number}"), range(24))) == 20
        assert sum(pool.map(lambda number: judged(f"name{number}\0", "10.0.1.1"), range(54))) == 50
    users.change_user(database, "admin", actor="os:test", disabled=False)
    assert logins.check_password(database, "admin", PASSWORD, "10.0.0.1").name == "admin"


def test_disabling_a_user_or_changing_the_password_ends_every_login(site):
    client = site.client("admin")
    users.change_user(site.database, "admin", actor="os:test", disabled=True)
    assert not is_in(client) and client.log_in("admin").status_code == 401

    one, other = site.client("compliance"), site.client("compliance")
    new = {"new": "crème brûlée 42", "again": "crème brûlée 42"}
    for wrong in ({"current": "guess"}, {"again": "other"}, {"new": "short", "again": "short"}):
        assert one.submit("/account", {"current": PASSWORD, **new, **wrong}).status_code == 400
    one.submit("/account", {"current": PASSWORD, **new})
    assert not is_in(other) and other.log_in("compliance").status_code == 401
    assert other.log_in("compliance", "cre\u0300me bru\u0302le\u0301e 42").status_code == 303


def test_it_listens_beyond_loopback_only_with_tls_or_a_proxy():
    assert ConsoleSettings().host == "127.0.0.1"
    for host in ("0.0.0.0", "::", "", "node.example"):
        with pytest.raises(ValidationError, match="unencrypted"):
            ConsoleSettings(host=host)


def test_only_a_declared_proxy_gets_in_and_names_the_browser(make_site):
    site = make_site(console={"proxies": ["10.0.0.0/30"]})
    headers = {"X-Forwarded-For": "6.6.6.6, 10.1.1.7, 10.0.0.2"}
    options = {"headers": headers, "base_url": "https://node.example"}
    cookie = site.client(address="10.0.0.1", **options).log_in("admin").headers["set-cookie"]
    assert cookie.startswith("__Host-") and "Secure" in cookie
    site.client("admin", "127.0.0.1", **options)
    assert [event.address for event in found(site.database, actor="admin")] == ["10.1.1.7", "127.0.0.1"]
    assert site.client(address="10.0.0.9", **options).get("/login").status_code == 403
    assert site.client(address="10.0.0.1").get("/login", headers={"X-Forwarded-Proto": "http"}).status_code == 403
    assert site.client(address="10.0.0.9").get("/healthz").status_code == 200


def test_it_serves_tls_and_says_why_it_cannot_start(make_site, tmp_path):
    authority = Authority(tmp_path / "authority")
    site = make_site(console={"port": free_port(), **authority.issue("console")})
    with site.served() as url:
        trust = ssl.create_default_context(cafile=authority.ca_file)
        assert "Secure" in httpx.get(f"{url}/login", verify=trust, trust_env=False).headers["set-cookie"]
        with pytest.raises(NodeError, match="already in use"):
            open_console(site.node)
    site.settings.console.key_file.write_text("")
    with pytest.raises(NodeError, match="PEM"):
        open_console(site.node)
