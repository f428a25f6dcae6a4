import shutil

import pytest

from inspector.reports.html import html
from sessions.masking import Masker

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a run's page, which must make no request and log no error."""
    page, path, requests, complaints = browser.new_page(offline=True), tmp_path / "report.html", [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)

    def show(run, address="", size=(1280, 720)):
        path.write_bytes(b"".join(html(run, Masker())))
        page.set_viewport_size({"width": size[0], "height": size[1]})
        page.goto(path.as_uri() + address)
        return page

    yield show
    page.close()
    assert (requests, complaints) == ([path.as_uri()], [])
