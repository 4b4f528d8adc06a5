"""Under plain `jupyter lab chapters`, which can open nothing outside that folder."""

import posixpath
import re
import shutil

import pytest
from helpers import CHAPTERS, ROOT
from lab_server import serving_lab
from playwright.sync_api import expect

from skipnb.lab import copy_book

LINK = re.compile(r"\]\((?!http)([\w./-]+\.(?:md|ipynb|svg))")
SHOWN = "jupyterapp.shell.currentWidget?.context?.path"


def links(page):
    return LINK.findall(page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("copied", [False, True], ids=["checkout", "skipnb lab DIR"])
def test_no_link_leaves_the_folder_or_leads_nowhere(copied, tmp_path):
    root = copy_book(tmp_path) if copied else ROOT / "chapters"
    pages = [
        p for p in root.rglob("*") if p.suffix in (".md", ".ipynb") and p.parent.name[0] != "."
    ]
    targets = {(page.parent / link).resolve() for page in pages for link in links(page)}
    assert len(targets) > 2 * len(CHAPTERS)
    assert [t for t in targets if not (t.is_relative_to(root) and t.exists())] == []


def test_every_link_to_the_back_matter_opens_and_leads_back(page, tmp_path):
    shutil.copytree(ROOT / "chapters", tmp_path / "chapters")

    def show(path):
        run = "path => jupyterapp.commands.execute('docmanager:open', {path}).then(() => {})"
        page.evaluate(run, path)

    def shown():
        return page.locator(f"[id='{page.evaluate('jupyterapp.shell.currentWidget.id')}']")

    def follow(source, link):
        target = posixpath.normpath(posixpath.join(posixpath.dirname(source), link))
        shown().locator(f"a[href*='{target}']").first.click()
        page.wait_for_function(f"{SHOWN} === '{target}'")
        shown().locator(".jp-RenderedMarkdown h1").first.wait_for()
        return target

    with serving_lab(tmp_path, ["jupyter", "lab", "chapters"], {}) as lab:
        page.goto(f"{lab['url']}lab?token={lab['token']}")
        page.wait_for_function("window.jupyterapp?.restored.then(() => true)")
        for chapter in (f"{name}.ipynb" for name in CHAPTERS):
            outward = {link for link in links(ROOT / "chapters" / chapter) if "/" in link}
            assert outward
            for link in sorted(outward):
                show(chapter)
                opened = follow(chapter, link)
                if opened == "book/ledger.md":
                    expect(shown()).to_contain_text("HOLDS A 56-layer plain network")
                if opened.endswith(".ipynb"):
                    follow(opened, f"../../{chapter}")
        page.goto("about:blank")
