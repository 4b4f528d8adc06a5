import os

import pytest
from helpers import FIREFOX, ROOT, python
from playwright.sync_api import sync_playwright

from skipnb.views.browser import chromium_path


@pytest.fixture(scope="session")
def live_results(tmp_path_factory):
    """A folder that starts empty. Whichever of nbval, Lab and the site gets to a run trains it."""
    own = tmp_path_factory.getbasetemp()
    return str((own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "live")


@pytest.fixture(scope="session")
def site(tmp_path_factory, live_results):
    """The built site. SKIPNB_SITE names one that is already built, to save the wait."""
    if built := os.environ.get("SKIPNB_SITE"):
        return (ROOT / built).resolve()
    out = tmp_path_factory.mktemp("site")
    book = "from jupyter_book.cli.main import main; main()"
    options = "-W", "--keep-going", "--path-output", out
    done = python(
        "-c", book, "build", ROOT, *options, env=os.environ | {"SKIPNB_SITE_RESULTS": live_results}
    )
    assert done.returncode == 0, done.stdout
    return out / "_build" / "html"


@pytest.fixture(scope="session")
def browser():
    if FIREFOX:
        # Playwright waits for ever for a page that comes out of the Back button's cache.
        uncached = {"browser.sessionhistory.max_total_viewers": 0}
        with sync_playwright() as playwright:
            yield playwright.firefox.launch(
                channel="moz-firefox", executable_path=FIREFOX, firefox_user_prefs=uncached
            )
        return
    if (path := chromium_path()) is None:
        missing = pytest.fail if os.environ.get("CI") else pytest.skip
        missing("no Chromium: install it, or set SKIPNB_CHROMIUM to its path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def page(browser):
    """A page that fails its test on any console error or outside request, which it also blocks."""
    page, faults = browser.new_page(viewport={"width": 1400, "height": 1000}), []
    page.set_default_timeout(60_000)

    def outside(url):
        return not url.startswith(("file:", "blob:", "data:", "http://127.0.0.1:"))

    page.route(outside, lambda route: (faults.append(route.request.url), route.abort()))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda m: m.type == "error" and faults.append(f"{m.text} {m.location}"))
    yield page
    seen = list(faults)
    page.close()
    assert not seen
