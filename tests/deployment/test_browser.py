"""The pages in headless Chromium: offline, without errors, and no wider than the screen."""

import os
import shutil
import subprocess

import pytest
from playwright.sync_api import sync_playwright

from report.made_up import MARKUP, Run, patterns_page, with_everything

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
DESKTOP, PHONE, SMALL_PHONE, PAPER = 1280, 390, 320, 700
LONG_WORD = "W" * 120
PAGES = {
    "usual": lambda: with_everything(Run([900, 600, 300, 40, 5], [3, 1, 2, 900, 1])).page(),
    "one segment": lambda: Run([40]).with_evidence([1]).page(),
    "200 segments": lambda: with_everything(Run([40_000] * 200, slots=96)).page(),
    "all withheld": lambda: with_everything(Run([5, 7])).page(),
    "markup": lambda: with_everything(Run([40, 40]), MARKUP).page(report={"title": MARKUP}),
    "long words": lambda: with_everything(Run([40, 40]), LONG_WORD).page(
        report={"title": LONG_WORD}
    ),
    "patterns": lambda: patterns_page(MARKUP + LONG_WORD, patterns=15),
}
# Tables in a `.scroll` box may be wider than it.
SPILLING = """() => [...document.querySelectorAll(".card *:not(.scroll *, svg svg *, title)")]
    .filter(element => {
        const own = element.getBoundingClientRect();
        const card = element.closest(".card").getBoundingClientRect();
        return own.width && (own.left < card.left - 1 || own.right > card.right + 1);
    })
    .map(element => element.outerHTML.slice(0, 80))"""


def chromium():
    """The one on PATH, or else Debian's, which takes root to install."""
    names = ("chromium", "chromium-browser", "google-chrome")
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    if not shutil.which("apt-get"):
        pytest.fail("These tests need Chromium on PATH.")
    apt_get = ["apt-get", "-qq"] if os.geteuid() == 0 else ["sudo", "-n", "apt-get", "-qq"]
    quietly = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    for step in (
        ["update"],
        ["install", "--no-install-recommends", "chromium", "fonts-liberation"],
    ):
        subprocess.run([*apt_get, *step], check=True, env=quietly)
    return shutil.which("chromium")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium(), args=OFFLINE)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page from a file. The test fails if it asks for anything else, or logs anything."""
    tab, file, events = browser.new_page(offline=True), tmp_path / "report.html", []
    for kind in ("console", "pageerror", "dialog"):
        tab.on(kind, lambda event: events.append(repr(event)))
    tab.on("request", lambda request: events.append(request.url))

    def open_page(text):
        file.write_text(text, encoding="utf-8")
        tab.goto(file.as_uri())
        return tab

    yield open_page
    tab.close()
    assert events == [file.as_uri()]


@pytest.mark.parametrize("name", PAGES)
def test_a_page_fits_every_screen(visit, name):
    tab = visit(PAGES[name]())
    tab.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    for width in (DESKTOP, PAPER, PHONE, SMALL_PHONE):
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate("document.documentElement.scrollWidth") <= width
        assert tab.evaluate(SPILLING) == []
    assert not tab.locator("script, img").count()


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_the_finding_is_on_the_first_screen_and_leads_to_its_curve(visit, width):
    tab = visit(PAGES["usual"]())
    tab.set_viewport_size({"width": width, "height": 700})
    finding = tab.locator(".finding").bounding_box()
    assert finding["y"] + finding["height"] < 350
    tab.locator(".overview a").first.click()
    curve = tab.locator("article:target path.line").bounding_box()
    assert 0 < curve["y"] < 700
    assert curve["width"] > 200
    assert curve["height"] > 40


def test_print_shows_what_is_folded_away_on_screen(visit):
    tab = visit(PAGES["usual"]())
    is_shown = "document.querySelector('#choice table').checkVisibility()"
    assert not tab.evaluate(is_shown)
    tab.emulate_media(media="print")
    assert tab.evaluate(is_shown)
    assert 1 <= tab.pdf(format="A4").count(b"/Type /Page\n") <= 5
