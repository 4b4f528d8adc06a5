"""Slides, saved figures and the PDF, all made from the built site."""

import re
from xml.etree import ElementTree

import pytest
from helpers import BLANK, CHAPTERS, PLOTS, ROOT, chromium_only, open_chapter
from playwright.sync_api import expect
from pypdf import PdfReader

from skipnb.cli import main

pytestmark = pytest.mark.xdist_group("site")


def test_slides_show_every_figure_and_the_closing_points_and_give_them_back(page, site):
    open_chapter(page, site, "01-degradation")
    order = "[...document.querySelectorAll('article figure')].map(figure => figure.id)"
    figures, deck, shown = page.evaluate(order), page.get_by_role("dialog", name="Slides"), []
    page.get_by_role("button", name="Slides").click()
    expect(deck).to_contain_text("Degradation")
    for _ in figures:
        page.keyboard.press("ArrowRight")
        shown.append(deck.locator("figure").get_attribute("id"))
        assert not deck.locator("figure").evaluate(BLANK)
    page.keyboard.press("PageDown")
    expect(deck).to_contain_text("It is a failure of optimisation")
    page.keyboard.press("PageDown")
    expect(answer := deck.get_by_text("could copy their input")).to_be_hidden()
    deck.locator("summary").click()
    expect(answer).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("article .skipnb-question")).to_have_count(3)
    assert shown == figures == page.evaluate(order) and "slide" not in page.url


def test_a_linked_slide_fits_the_screen_and_its_explorer_moves(page, site):
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(f"{(site / 'chapters' / '00-tour.html').as_uri()}?slide=2")
    figure = page.get_by_role("dialog", name="Slides").locator("figure")
    before = figure.evaluate(PLOTS)
    figure.get_by_label("Depth").press("ArrowLeft")
    assert figure.evaluate(PLOTS) != before and "slide=2" in page.url
    page.wait_for_function(
        "document.querySelector('.skipnb-slide').getBoundingClientRect().bottom < 720"
    )


@chromium_only
def test_a_figure_downloads_as_it_is_set_and_dark_on_white(page, site):
    page.emulate_media(color_scheme="dark")
    open_chapter(page, site, "00-tour")
    (figure := page.locator("#figure-1")).get_by_role("radio", name="scaled").click()
    files = []
    for kind in ("SVG", "PNG"):
        with page.expect_download() as download:
            figure.get_by_role("button", name=kind).click()
        assert download.value.suggested_filename == f"figure-0-1.{kind.lower()}"
        files.append(download.value.path())
    svg = ElementTree.parse(files[0]).getroot()
    assert "Shortcut: scaled" in "".join(svg.itertext()) and svg[0].get("fill") == "white"
    assert files[1].read_bytes().startswith(b"\x89PNG")


def test_without_an_address_there_is_no_launch_button(site):
    config = (ROOT / "_config.yml").read_text(encoding="utf-8")
    tour = (site / "chapters" / "00-tour.html").read_text(encoding="utf-8")
    assert (
        ("mybinder.org" in tour) == ("colab.research" in tour) == ("https://github.com/" in config)
    )


@chromium_only
def test_the_pdf_has_every_figure_and_its_contents_point_to_the_right_pages(site, tmp_path):
    assert main(["pdf", str(tmp_path / "book.pdf"), "--site", str(site)]) == 0
    pages = [
        " ".join(page.extract_text().split()) for page in PdfReader(tmp_path / "book.pdf").pages
    ]
    whole, contents = " ".join(pages), " ".join(pages[1:6])
    for chapter in (name for name in CHAPTERS if name[0].isdigit()):
        html = (site / "chapters" / f"{chapter}.html").read_text(encoding="utf-8")
        for figure in range(html.count('<figure class="skipnb-figure"')):
            assert f"Figure {int(chapter[:2])}.{figure + 1}" in whole
        title = re.search(r"<h1>([^<]*)", html)[1]
        number = int(re.search(rf"{re.escape(title)} ?(\d+)", contents)[1])
        assert title in pages[number - 1] and re.search(rf"\b{number}\b", pages[number - 1])
    assert not re.search(r"\\(frac|sqrt|\()|needs JavaScript", whole)
