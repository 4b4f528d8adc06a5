"""The site as it is used: links, Back, search, downloads, small screens and paper."""

import json
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from helpers import PLOTS, chromium_only, open_chapter
from playwright.sync_api import expect

from skipnb import experiments

pytestmark = pytest.mark.xdist_group("site")


def test_back_and_a_figures_link_both_restore_its_controls_and_its_plots(page, site):
    open_chapter(page, site, "00-tour")
    figure = page.locator("#figure-1")
    start = figure.evaluate(PLOTS)
    figure.get_by_role("radio", name="none").click()
    figure.get_by_label("Depth").fill("1")
    chosen, link = figure.evaluate(PLOTS), figure.get_by_text("Figure 0.1").get_attribute("href")
    assert chosen != start
    for come_back in (page.go_back, partial(page.goto, link)):
        page.goto((site / "book" / "glossary.html").as_uri())
        come_back()
        page.wait_for_selector("html[data-figures]")
        expect(figure.get_by_role("radio", name="none")).to_be_checked()
        assert figure.get_by_label("Depth").input_value() == "1"
        assert figure.evaluate(PLOTS) == chosen
    expect(figure).to_be_in_viewport()


def test_a_figures_table_has_the_records_numbers_and_follows_its_controls(page, site):
    open_chapter(page, site, "01-degradation")
    figure = page.locator("#figure-1")
    figure.get_by_text("The numbers").click()
    figure.get_by_label("Depth").fill("1")
    row = figure.locator("table").first.get_by_role("row", name=re.compile("^20 layers 24 "))
    runs = experiments.get("degradation").evidence().where(depth=20, shortcut="none")
    expected = 100 * runs.curves("train_error")[:, -1].mean()
    assert float(row.locator("td").last.inner_text()) == pytest.approx(expected, abs=0.01)


def test_a_claim_leads_to_the_ledger_and_back_and_the_ledger_filters(page, site):
    open_chapter(page, site, "02-highway")
    card = page.locator("#early-layers-matter")
    card.get_by_role("link", name="In the ledger").click()
    expect(card.get_by_role("link", name="In chapter 2")).to_be_in_viewport()
    bar, line = (card.locator("svg path").nth(i).evaluate("p => p.getBBox().x") for i in (1, 0))
    assert bar > line  # the claim holds

    shown, everything = page.locator(".skipnb-claim:visible"), len(experiments.CLAIMS)
    page.get_by_label("Verdict").select_option("holds")
    assert 0 < shown.count() < everything
    assert set(shown.locator(".skipnb-verdict").all_inner_texts()) == {"HOLDS"}
    page.get_by_label("Words").fill(card.locator("b").inner_text().upper())
    expect(page.get_by_text(f"1 of {everything} claims")).to_be_visible()
    card.get_by_role("link", name="In chapter 2").click()
    page.wait_for_selector("html[data-figures]")
    expect(card).to_be_in_viewport()


@chromium_only
def test_a_downloaded_notebook_is_a_file_that_says_what_it_needs(page, site):
    open_chapter(page, site, "02-highway")
    page.get_by_label("Download this page").hover()
    with page.expect_download() as download:
        page.locator(".btn-download-source-button").click()
    first, second, *_ = json.loads(download.value.path().read_bytes())["cells"]
    assert download.value.suggested_filename == "02-highway.ipynb"
    assert "pip install" in "".join(first["source"]) and "Highway" in "".join(second["source"])


@pytest.fixture
def served(site):
    """Excerpts are fetched, so they need a server."""
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_search_finds_the_section_first_and_shows_only_prose(page, site, served):
    def results(root, words):
        page.goto(f"{root}/search.html?q={words}")
        page.get_by_text("Search finished").wait_for()
        page.wait_for_load_state("networkidle")
        return page.locator("ul.search li")

    first = results(site.as_uri(), "gate bias").first.locator("a").first
    assert first.get_attribute("href").endswith("02-highway.html#the-gate-bias")
    excerpts = " ".join(results(served, "gate bias").locator(".context").all_inner_texts())
    assert "gate" in excerpts and not re.search(r"\\\(|\\sigma|Slider\(|def ", excerpts)
    assert not re.search(r"\b[A-D] has", " ".join(results(served, "swamps").all_inner_texts()))


@pytest.mark.parametrize("size", [(390, 800), (1280, 657)], ids=["phone", "short laptop"])
def test_the_controls_stay_in_view_with_the_plots(page, site, size):
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    open_chapter(page, site, "00-tour")
    figure = page.locator("#figure-1")
    plot = figure.locator(".js-plotly-plot").nth(1)
    plot.evaluate("plot => plot.scrollIntoView({ block: 'end', behavior: 'instant' })")
    expect(plot).to_be_in_viewport(ratio=0.95)
    expect(figure.get_by_label("Depth")).to_be_in_viewport(ratio=1)


def test_no_code_scrolls_sideways_on_a_laptop(page, site):
    page.set_viewport_size({"width": 1280, "height": 800})
    open_chapter(page, site, "01-degradation")
    cells = page.locator(".cell_input pre:visible")
    assert set(cells.evaluate_all("all => all.map(e => e.scrollWidth - e.clientWidth)")) == {0}


@chromium_only
def test_a_dark_device_gets_the_dark_theme_and_readable_hover_labels(page, site):
    page.emulate_media(color_scheme="dark")
    open_chapter(page, site, "01-degradation")
    plot = page.locator(".js-plotly-plot").first
    plot.evaluate("plot => Plotly.Fx.hover(plot, [{ curveNumber: 3, pointNumber: 3 }])")
    red = "node => parseInt(getComputedStyle(node).fill.slice(4))"
    assert plot.locator(".hovertext text").first.evaluate(red) > 180
    for backdrop in plot.locator(".hovertext :is(path, rect)").all():
        assert backdrop.evaluate(red) < 80


@chromium_only
def test_tab_skips_the_formulas_and_printing_clips_no_plot(page, site):
    open_chapter(page, site, "01-degradation")  # it has plots of the page's whole width
    assert page.locator("mjx-container").count() > 50
    assert not page.locator("mjx-container[tabindex='0']").count()

    note = """() => addEventListener("beforeprint", () => {
        const plots = [...document.querySelectorAll(".js-plotly-plot")];
        window.widest = Math.max(...plots.map((plot) => plot._fullLayout.width));
    })"""
    page.evaluate(note)
    page.pdf(format="A4")
    assert 400 < page.evaluate("widest") <= 640
    page.emulate_media(media="print")
    figure = page.locator("#figure-1")
    assert figure.evaluate("node => getComputedStyle(node).breakInside") == "avoid"
