"""Each role's work, in Chromium against a real server."""

import csv
from contextlib import contextmanager
from functools import partial

import pytest
from playwright.sync_api import expect
from pynetdicom import AE, AllStoragePresentationContexts, VerificationPresentationContexts, evt

from db import jobs
from models.findings import LIVER_MASS
from node.delivery.outbox import deliver
from tests.support.browser import PATIENCE_MS, chromium, open_page
from tests.support.console import PASSWORD
from tests.support.findings import liver, oval
from tests.support.trails import found, tamper

expect.set_options(timeout=PATIENCE_MS // 3)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def pacs(site):
    """What the destination has received. It refuses everything while `refusing` is set."""
    received = type("Received", (list,), {"refusing": False})()

    def store(event):
        if received.refusing:
            return 0xA900
        received.append(event.dataset)
        return 0

    entity = AE("PACS")
    entity.supported_contexts = AllStoragePresentationContexts + VerificationPresentationContexts
    address = ("127.0.0.1", site.settings.destinations[0].port)
    entity.start_server(address, block=False, evt_handlers=[(evt.EVT_C_STORE, store)])
    yield received
    entity.shutdown()


def work(site):
    site.work()
    site.work(jobs.delivery_queue("pacs"), partial(deliver, stopping=lambda: False))


@contextmanager
def logged_in(browser, site, name):
    """By keyboard alone."""
    with site.served() as url, open_page(browser) as (page, errors):
        page.goto(url)
        expect(page.get_by_label("Name")).to_be_focused()
        for text, key in ((name, "Tab"), (PASSWORD, "Enter")):
            page.keyboard.insert_text(text)
            page.keyboard.press(key)
        expect(page.get_by_role("button", name="Log out")).to_be_visible()
        yield page
        assert errors == []


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def press(page, name, notice):
    page.get_by_role("button", name=name, exact=True).click()
    expect(page.get_by_role("status")).to_contain_text(notice)


def test_an_administrator_finds_a_parked_study_and_gets_it_delivered(browser, site, pacs):
    site.add_image(site.add_study(), liver(), oval(LIVER_MASS))
    site.add_image(1, skipped="Colour Doppler covers the tissue.")
    pacs.refusing = True
    work(site)
    with logged_in(browser, site, "admin") as page:
        expect(page.get_by_role("img", name="Studies received").locator("rect")).to_have_count(1)
        follow(page, "1 Parked")
        follow(page, "Test, Pat")
        expect(page.locator(".timeline")).to_contain_text("Colour Doppler covers the tissue.")

        follow(page, "Destinations")
        press(page, "Echo pacs", "pacs answered.")
        pacs.refusing = False
        follow(page, "Queues")
        press(page, "Retry all", "Trying")
        work(site)
        assert site.study(1).state == "delivered"
        once = [dataset.SOPInstanceUID for dataset in pacs]

        follow(page, "Studies")
        page.get_by_label("Patient or study").fill("pat test")
        page.keyboard.press("Enter")
        page.wait_for_url("**/studies?q=*")
        follow(page, "Test, Pat")
        press(page, "Resend", f"Sending {len(once)} objects again.")
        work(site)
        assert [dataset.SOPInstanceUID for dataset in pacs] == once * 2
        press(page, "Analyse again", "Analysing 2 images again.")

        follow(page, "Routes")
        page.get_by_label("Calling AE title").fill("reader2")
        press(page, "Test", "It takes the route read.")
        follow(page, "Models")
        expect(page.get_by_role("heading", name="Models")).to_be_visible()
        press(page, "Log out", "You are logged out.")


def test_a_radiologist_reviews_by_keyboard_and_only_the_accepted_finding_is_sent(browser, site, pacs):
    site.add_image(site.add_study("read"), liver(), oval(LIVER_MASS, width=80))
    site.add_image(1, liver(), oval(LIVER_MASS, width=50))
    work(site)
    assert pacs == []
    with logged_in(browser, site, "radiologist") as page:
        follow(page, "Test, Pat")
        page.wait_for_load_state()
        assert page.locator("img.marked").evaluate_all("all => all.map(each => each.naturalWidth)") == [800, 800]
        page.get_by_label("Hide the marks").focus()
        page.keyboard.press("Space")
        expect(page.get_by_alt_text("The image of L1, unmarked")).to_be_visible()
        for key in ("Tab", "Tab", "Space", "Tab", "Tab", "ArrowRight", "Enter"):
            page.keyboard.press(key)
        expect(page.get_by_role("status")).to_contain_text("Signed.")
        expect(page.get_by_text("No results are waiting")).to_be_visible()
        follow(page, "Acceptance")
        expect(page.get_by_role("row").filter(has_text="liver_mass 1.2.0")).to_contain_text("50% of 2")
    work(site)
    sr = pacs[0]
    assert (sr.VerificationFlag, sr.VerifyingObserverSequence[0].VerifyingObserverName) == ("VERIFIED", "Test Reader")
    labels = [
        element.value for dataset in pacs for element in dataset.iterall() if str(element.value).startswith("AI L")
    ]
    assert {label[:5] for label in labels} == {"AI L1"}


def test_compliance_staff_search_export_and_verify(browser, site, pacs):
    site.add_image(site.add_study(patient_id="007"), liver(), oval(LIVER_MASS))
    site.add_image(site.add_study(patient_id="other"), liver())
    work(site)
    with logged_in(browser, site, "compliance") as page:
        page.get_by_label("Action").select_option("result.create")
        page.get_by_label("Kind of object").select_option("sr")
        page.get_by_role("textbox", name="Model").fill("liver_mass@1.2.0")
        page.get_by_label("From").fill("yesterday")
        page.get_by_label("Time zone").fill("Asia/Tokyo")
        page.keyboard.press("Enter")
        expect(page.locator("tbody tr")).to_have_count(2)
        expect(page.locator("tbody tr").first).to_contain_text("+09:00")
        with page.expect_download() as download:
            follow(page, "Export CSV")
        with download.value.path().open(encoding="utf-8-sig") as file:
            assert [row["patient_id"] for row in csv.DictReader(file)] == ["'007", "other"]

        follow(page, "007")
        expect(page.locator("section", has=page.get_by_role("heading", name="Sent"))).to_contain_text("sr: 1")
        expect(page.locator("main")).not_to_contain_text("other")
        expect(page.locator("main img")).to_have_count(0)

        follow(page, "Chain")
        page.get_by_role("button", name="Verify every event").click()
        expect(page.get_by_text("Intact")).to_be_visible()
        tamper(site.database, "UPDATE audit_events SET patient_id = 'nobody' WHERE id = 4")
        page.get_by_role("button", name="Verify every event").click()
        expect(page.get_by_role("alert")).to_contain_text("Event 4 was changed")
    uses = [event.action for event in found(site.database, actor="compliance", action="audit")]
    assert uses == ["audit.query", "audit.query", "audit.export", "audit.query", "audit.verify", "audit.verify"]
