"""The links under `jupyter lab chapters`, which opens nothing outside that folder, and `run.py`."""

import os
import runpy
import shlex
import shutil
import sys

import pytest
from helpers import CHAPTERS, ROOT
from lab_server import LAB_CHAPTERS, SAMPLE, follow, follow_to_the_back_matter, links, serving_lab

from skipnb.lab import copy_book


@pytest.mark.parametrize("copied", [False, True], ids=["checkout", "skipnb lab DIR"])
def test_no_link_leaves_the_folder_or_leads_nowhere(copied, tmp_path):
    root = copy_book(tmp_path) if copied else ROOT / "chapters"
    pages = [
        p for p in root.rglob("*") if p.suffix in (".md", ".ipynb") and p.parent.name[0] != "."
    ]
    targets = {(page.parent / link).resolve() for page in pages for link in links(page)}
    assert len(targets) > 2 * len(CHAPTERS)
    assert [t for t in targets if not (t.is_relative_to(root) and t.exists())] == []


def test_a_readers_older_chapter_gets_its_solutions_under_the_name_that_it_links_to(tmp_path):
    (tmp_path / "00-tour.py").write_text("# [solutions](book/solutions/00-tour.ipynb)")
    solutions = copy_book(tmp_path) / "book" / "solutions"
    assert {path.name for path in solutions.glob("*tour*")} == {"00-tour.py", "00-tour.ipynb"}
    assert "00-tour.ipynb" in links(solutions / "index.md")


def test_the_sample_of_chapters_links_to_every_page_that_any_chapter_does():
    def pages(names):
        found = (link for name in names for link in links(ROOT / "chapters" / f"{name}.ipynb"))
        return {link for link in found if link.endswith(".md")}

    assert pages(SAMPLE) == pages(CHAPTERS) != set()


def test_every_link_to_the_back_matter_opens_and_leads_back(page, tmp_path):
    root = shutil.copytree(ROOT / "chapters", tmp_path / "chapters")
    with serving_lab(tmp_path, ["jupyter", "lab", "chapters"], {}) as lab:
        page.goto(f"{lab['url']}lab?token={lab['token']}")
        page.wait_for_function("window.jupyterapp?.restored.then(() => true)")
        for name in LAB_CHAPTERS:
            follow_to_the_back_matter(page, root, f"{name}.ipynb")
        follow(page, "book/instructors.md", "solutions/index.md")
        follow(page, "book/solutions/index.md", "solutions-00-tour.ipynb")
        page.goto("about:blank")


@pytest.mark.skipif(os.name != "posix", reason="the environment's stand-in is a shell script")
def test_the_launcher_opens_the_tour_and_its_links_work(page, tmp_path):
    for name in ("skipnb", "chapters", "book"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("run.py", "pyproject.toml", "constraints.txt", "_toc.yml"):
        shutil.copy(ROOT / name, tmp_path)
    launcher = runpy.run_path(str(tmp_path / "run.py"))
    launcher["BIN"].mkdir(parents=True)
    launcher["PYTHON"].write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    launcher["PYTHON"].chmod(0o755)
    launcher["STAMP"].write_text(f"{launcher['fingerprint']()} hub")  # so that it installs nothing

    with serving_lab(tmp_path, ["run", "lab"], {}) as lab:
        assert lab["root_dir"] == str(tmp_path)
        page.goto(f"{lab['url']}?token={lab['token']}")
        page.get_by_role("heading", name="0. A tour").wait_for()
        follow_to_the_back_matter(page, tmp_path, "chapters/00-tour.ipynb")
        follow(page, "book/welcome.md", "../chapters/00-tour.ipynb")
        page.goto("about:blank")
