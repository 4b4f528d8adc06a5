"""The students' edition, a notebook opened alone, and the buttons that open one."""

import os
import re
import sys
from urllib.parse import unquote

import jupytext
import pytest
from helpers import NOTEBOOKS, python

import skipnb
from authoring.setup_cell import cell, with_setup
from skipnb import SkipnbError, lab
from skipnb.cli import main
from skipnb.publishing.site import build_site

ADDRESS = "https://github.com/example/book"
# The chapters are not run: the tests of the whole site do that.
BUILD = f"""
import sys
from skipnb.cli import main
from skipnb.publishing import site

def staged(folder, stage=site.staged, **options):
    config = stage(folder, **options) / "_config.yml"
    text = config.read_text().replace("notebooks: force", "notebooks: 'off'")
    config.write_text(text.replace('url: ""', "url: {ADDRESS}"))
    return folder

site.staged = staged
sys.exit(main(["site", "public", "--no-solutions"]))
"""


def test_the_students_copy_has_no_solutions_and_no_broken_link_and_stays_so(tmp_path):
    assert main(["lab", "--no-solutions", str(tmp_path / "a"), "--copy-only"]) == 0
    pages = [
        p for p in lab.copy_book(tmp_path / "a").rglob("*") if p.suffix in (".md", ".ipynb", ".py")
    ]
    assert len(pages) > len(NOTEBOOKS) and not list(tmp_path.rglob("solutions*"))
    for page in pages:
        text = page.read_text(encoding="utf-8")
        links = re.findall(r"\]\(([\w./-]+\.(?:md|ipynb))", text)
        assert all((page.parent / link).exists() for link in links) and "Worked answers" not in text
    twins = (jupytext.read(tmp_path / "a" / f"00-tour.{kind}").cells for kind in ("py", "ipynb"))
    assert len({tuple(part.source for part in cells) for cells in twins}) == 1
    with pytest.raises(SkipnbError, match="already has the solutions"):
        lab.copy_book(lab.copy_book(tmp_path / "b"), solutions=False)


def test_the_installed_package_builds_the_students_site_with_launch_buttons(installed, tmp_path):
    site = tmp_path / "public"
    for name in ("_static/explorers.js", "book/solutions/00-tour.html", "CNAME"):
        (site / name).parent.mkdir(parents=True, exist_ok=True)
        (site / name).touch()
    done = python("-c", BUILD, cwd=tmp_path, env=os.environ | installed)
    assert done.returncode == 0, done.stdout
    assert (
        not list(site.rglob("solutions*"))
        and (site / ".nojekyll").exists()
        and (site / "CNAME").exists()
    )
    for page in [*site.glob("chapters/*.html"), *site.glob("book/**/*.html")]:
        links = re.findall(r'href="(?!http)([^"#?]+)', page.read_text(encoding="utf-8"))
        assert [link for link in links if not (page.parent / unquote(link)).exists()] == [], page
    tour = (site / "chapters" / "00-tour.html").read_text(encoding="utf-8")
    assert "colab.research.google.com/github/example/book/blob/main/chapters/00-tour.ipynb" in tour
    assert "mybinder.org/v2/gh/example/book/main?urlpath=lab/tree/chapters/00-tour.ipynb" in tour


def test_a_folder_of_other_things_is_not_overwritten_by_a_site(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(SkipnbError, match="holds other things"):
        build_site(tmp_path)


def test_a_notebook_alone_installs_the_package_or_says_how_and_names_a_mismatch(
    monkeypatch, capsys
):
    class Shell:
        def run_line_magic(self, *words):
            typed.append(words)
            sys.modules["skipnb"] = skipnb

    typed = []
    monkeypatch.setattr("IPython.get_ipython", Shell)
    monkeypatch.setitem(sys.modules, "skipnb", None)
    with pytest.raises(ModuleNotFoundError, match="%pip install"):
        exec(cell("", "main"), {})
    exec(installing := cell(f"{ADDRESS}/", "main"), {})
    assert typed[0] == ("pip", f"install -q --no-deps git+{ADDRESS}@main")
    assert '"loky>=' in typed[1][1] and not re.search("jupyterlab|pytest", typed[1][1])
    assert not capsys.readouterr().out
    monkeypatch.delattr(skipnb, "__version__")
    exec(installing, {})
    assert "and you have 0.1.0" in capsys.readouterr().out


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda p: f"{p.parent.name}/{p.stem}")
def test_every_notebook_starts_with_the_current_setup_cell(path):
    script = path.with_suffix(".py").read_text(encoding="utf-8")
    first = next(part for part in jupytext.read(path).cells if part.cell_type == "code")
    assert with_setup(script) == script and "setup" in first.metadata.tags
