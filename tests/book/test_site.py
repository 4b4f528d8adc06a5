"""The built site: every stored state, and the pages in a real browser."""

import base64
import gzip
import json
import re
from itertools import product
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import plotly.graph_objects as go
import pytest
from bs4 import BeautifulSoup
from helpers import BLANK, CHAPTERS, FIREFOX, SHOWN, open_chapter

each_chapter = pytest.mark.parametrize("chapter", CHAPTERS)
pytestmark = pytest.mark.xdist_group("site")  # so that it is built once
NAMED = re.compile(r"\S")
CROWDED = """() => [...document.querySelectorAll(".skipnb-svg svg")].flatMap((svg) => {
  const frame = svg.getBoundingClientRect(), labels = [...svg.querySelectorAll("text")];
  const boxes = labels.map((label) => label.getBoundingClientRect());
  const level = (a, b) => a !== b && Math.abs(a.top - b.top) < 4;
  const meets = (a) => boxes.some((b) => level(a, b) && a.left < b.right && b.left < a.right);
  const bad = (a) => a.left < frame.left - 1 || a.right > frame.right + 1 || meets(a);
  return labels.filter((_, i) => bad(boxes[i])).map((label) => label.textContent);
})"""  # the labels of diagrams that are cut off, or that run into another


def explorers(site, chapter):
    text = (site / "chapters" / f"{chapter}.html").read_text(encoding="utf-8")
    pattern = r'class="skipnb-figure"><script type="application/gzip">(.*?)</script>'
    return [json.loads(gzip.decompress(base64.b64decode(s))) for s in re.findall(pattern, text)]


@each_chapter
def test_every_state_is_a_valid_plot_and_every_option_changes_something(site, chapter):
    assert explorers(site, chapter)
    for explorer in explorers(site, chapter):
        for panel in map(json.loads, explorer["panels"]):
            if "plot" in panel:
                assert go.Figure(panel["plot"]).data
        settings = list(product(*(control["options"] for control in explorer["controls"])))
        for index, control in enumerate(explorer["controls"]):
            shown = {option: [] for option in control["options"]}
            for setting, state in zip(settings, explorer["states"], strict=True):
                shown[setting[index]].append(state["panels"])
            assert len(set(map(str, shown.values()))) == len(shown), control["label"]


@each_chapter
def test_controls_change_the_plots_and_the_maths_is_drawn(page, site, chapter):
    fetched = set()
    page.on("request", lambda request: fetched.add(urlsplit(request.url)))
    open_chapter(page, site, chapter)
    files = [Path(url2pathname(url.path)) for url in fetched if url.scheme == "file"]
    assert FIREFOX or 2e6 < sum(path.stat().st_size for path in files) < 4e6
    page.wait_for_function(
        "[...document.querySelectorAll('.math')].every(m => m.querySelector('mjx-container'))"
    )
    assert page.locator("mjx-container").count() and not page.locator("mjx-merror").count()
    assert not page.locator(".output.stderr").all_inner_texts()
    assert page.locator(".skipnb-plot").count() == page.locator(".js-plotly-plot").count() > 0
    assert not page.locator("body").evaluate(BLANK)
    assert not page.evaluate(CROWDED)
    for figure in page.locator(".skipnb-figure").all():
        for role in ("slider", "radio", "radiogroup"):
            assert figure.get_by_role(role).count() == figure.get_by_role(role, name=NAMED).count()
        assert not figure.locator(".js-plotly-plot:not([aria-label])").count()
        for slider in figure.locator("input[type=range]").all():
            before = figure.evaluate(SHOWN)
            slider.press("ArrowRight" if slider.input_value() == "0" else "ArrowLeft")
            assert figure.evaluate(SHOWN) != before
        for group in figure.get_by_role("radiogroup").all():
            before = figure.evaluate(SHOWN)
            group.locator("input:checked").press("ArrowLeft")
            assert figure.evaluate(SHOWN) != before
        if (numbers := figure.get_by_text("The numbers")).is_visible():
            numbers.click()
            figure.locator("td", has_text=re.compile(r"\d")).first.wait_for()
            assert not re.search("undefined|object Object", figure.locator("details").inner_text())
    assert not page.locator("body").evaluate(BLANK)


def test_plots_follow_the_dark_theme(page, site):
    open_chapter(page, site, "01-degradation")
    red = "parseInt(getComputedStyle(document.querySelector('.xtick text')).fill.slice(4))"
    page.wait_for_function(f"{red} < 100")
    page.evaluate("document.documentElement.dataset.theme = 'dark'")
    page.wait_for_function(f"{red} > 180")


def test_every_link_and_anchor_leads_somewhere(site):
    paths = [*site.glob("chapters/*.html"), *site.glob("book/**/*.html")]
    pages = {path.resolve(): BeautifulSoup(path.read_bytes(), "html.parser") for path in paths}
    followed = 0
    for path, content in pages.items():
        for link in content.select("article a[href]"):
            if not (address := urlsplit(link["href"])).scheme:
                target = (path.parent / unquote(address.path)).resolve() if address.path else path
                assert target in pages, (path.name, link)
                assert not address.fragment or pages[target].find(id=address.fragment), (
                    path.name,
                    link,
                )
                followed += 1
    assert followed > len(pages)


def test_the_tour_shows_the_state_that_its_controls_name(page, site):
    open_chapter(page, site, "00-tour")
    figure = page.locator("#figure-1")
    assert "A band is the range" in figure.locator(".skipnb-key").inner_text()
    figure.get_by_label("Depth").fill("2")
    figure.get_by_label("Gate bias").fill("5")
    assert (
        page.locator(".skipnb-text")
        .inner_text()
        .strip()
        .startswith("Shortcut: gated (bias 2), 10 layers.")
    )
    page.get_by_role("radio", name="scaled").click()
    assert figure.get_by_label("Gate bias").is_disabled()
    assert "× 0.5" in page.locator(".skipnb-svg svg").first.text_content()


def test_every_page_loads_cleanly_and_fits_a_phone(page, site):
    page.set_viewport_size({"width": 390, "height": 800})
    pages = [*site.glob("chapters/*.html"), *site.glob("book/**/*.html")]
    assert len(pages) > len(CHAPTERS)
    for path in pages:
        page.goto(path.as_uri())
        if page.locator(".skipnb-figure").count():
            page.wait_for_selector("html[data-figures]")
        # Firefox reports an error for whatever is still loading when a page is left.
        page.evaluate(
            "async () => { await window.MathJax?.startup?.promise; await document.fonts.ready }"
        )
        page.wait_for_function("document.documentElement.scrollWidth <= innerWidth", timeout=10_000)
