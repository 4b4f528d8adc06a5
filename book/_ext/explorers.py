"""A Sphinx extension that makes explorers work with no kernel and no outside request."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from plotly.offline import get_plotlyjs
from sphinx.application import Sphinx

from skipnb.views.canvas import STATIC

HERE = Path(__file__).parent
SCRIPTS = ("plotly.min.js", "panels.js", "site.js")


def prepare(app: Sphinx) -> None:
    # The chapters' kernels inherit these. With no stored results, every live cell really runs.
    os.environ["SKIPNB_BUILDING_SITE"] = "1"
    empty = tempfile.mkdtemp(prefix="skipnb-site-")
    atexit.register(shutil.rmtree, empty, ignore_errors=True)
    os.environ["SKIPNB_RESULTS"] = os.environ.get("SKIPNB_SITE_RESULTS", empty)
    static = Path(app.outdir) / "_static"
    static.mkdir(parents=True, exist_ok=True)
    (static / "plotly.min.js").write_text(get_plotlyjs(), encoding="utf-8")
    for path in (STATIC / "panels.js", STATIC / "figures.css", HERE / "site.js", HERE / "site.css"):
        shutil.copyfile(path, static / path.name)


def all_pages(app: Sphinx, env: Any, *_: Any) -> list[str]:
    """Sphinx cannot see that a page depends on skipnb and its records, so none counts as fresh."""
    return list(env.found_docs)


def relink(app: Sphinx, page: str, source: list[str]) -> None:
    """Chapters link to a copy of the back matter, for JupyterLab. The site has the original."""
    if page.startswith("chapters/"):
        original = source[0].replace("](book/solutions/solutions-", "](book/solutions/")
        source[0] = original.replace("](book/", "](../book/")


def add_scripts(app: Sphinx, page: str, template: str, context: dict, doctree: Any) -> None:
    # jupyter-book adds Thebe, for remote kernels, twice over, which is an error in the console.
    scripts = context["script_files"]
    scripts[:] = [s for s in scripts if "thebe" not in f"{s.filename} {s.attributes}".lower()]
    if "skipnb-figure" in context.get("body", ""):
        for script in SCRIPTS:
            app.add_js_file(script, loading_method="defer")


def setup(app: Sphinx) -> None:
    app.add_css_file("figures.css")
    app.add_css_file("site.css")
    app.connect("builder-inited", prepare)
    app.connect("env-get-outdated", all_pages)
    app.connect("source-read", relink)
    app.connect("html-page-context", add_scripts, priority=900)
