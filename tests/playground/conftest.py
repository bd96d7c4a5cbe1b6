"""Built sites, a server and headless Chromium. They need the extra `browser`, npm and a network.

A build and Python's start take seconds, so the tests share sites and one tab where they can.
"""

import shutil

import pytest

from tests.playground.browsing import DATA, HELPER, SHEET, serving
from tinygrad_edu.playground.__main__ import main


@pytest.fixture(scope="package")
def home(tmp_path_factory):
    """An instructor's folder, with the site of sheet.py in `course/week 1`."""
    if not shutil.which("npm"):
        pytest.skip("needs npm")
    home = tmp_path_factory.mktemp("www")
    files = {"sheet.py": SHEET, "powers.py": HELPER, "power.txt": DATA, "marks.csv": "secret"}
    for name, text in files.items():
        (home / name).write_text(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIP_USER", "1")  # As on many shared computers
        assert main([str(home / "course/week 1"), "--from", str(home / "sheet.py")]) == 0
    return home


@pytest.fixture(scope="package")
def server(home):
    with serving(home) as server:
        yield server


@pytest.fixture(scope="package")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    playwright.expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="package")
def tab(browser, server):
    page = browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()
    page.set_default_timeout(60_000)
    page.requests, page.errors = [], []
    page.context.on("request", lambda request: page.requests.append(request.url))
    page.on("pageerror", lambda error: page.errors.append(error))
    page.goto(server.site)
    page.wait_for_selector("#picture svg")
    return page


@pytest.fixture
def page(tab, server):
    """The shared tab with no saved work. No test may leave an error, or reach another host."""
    tab.evaluate("localStorage.clear()")
    tab.set_viewport_size({"width": 1280, "height": 720})
    tab.click("text=See it")
    yield tab
    assert tab.errors == []
    assert [url for url in tab.requests if not url.startswith((server.site, "blob:"))] == []
