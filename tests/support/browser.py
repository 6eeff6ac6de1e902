"""Debian's Chromium, driven by Playwright, able to reach nothing but loopback."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.needs import program

LOOPBACK_ONLY = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--no-proxy-server",
]
SOFTWARE_GL = ["--use-gl=angle", "--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
PATIENCE_MS = 180_000


@contextmanager
def chromium(*, webgl=False):
    """A headless browser. Software WebGL is costly, so it is off unless a page draws with it."""
    path = program("chromium", "chromium")
    with sync_playwright() as playwright:
        graphics = SOFTWARE_GL if webgl else ["--disable-gpu"]
        browser = playwright.chromium.launch(executable_path=path, args=[*LOOPBACK_ONLY, *graphics])
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def open_page(browser, width=1500, height=900):
    """A page with cookies of its own, and the growing list of the errors on its console."""
    context = browser.new_context(viewport={"width": width, "height": height}, service_workers="block")
    context.set_default_timeout(PATIENCE_MS)
    page, errors = context.new_page(), []
    page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
    page.on("pageerror", lambda error: errors.append(str(error)))
    try:
        yield page, errors
    finally:
        context.close()
