"""A Sphinx extension that makes explorers work with no kernel and no outside request."""

import atexit
import json
import os
import shutil
import tempfile
from importlib.resources import files
from pathlib import Path
from typing import Any

import nbformat
from docutils import nodes
from plotly.offline import get_plotlyjs
from sphinx.application import Sphinx
from weight import lightened, packed_script

from skipnb.playground import TASKS
from skipnb.views import race
from skipnb.views.canvas import static_text

HERE = Path(__file__).parent
# In the order in which they run, each with what a page must hold to need it.
SCRIPTS = {
    "page.js": ("",),
    "plotly.js": ("skipnb-figure",),
    "mathjax/packed.js": ("math notranslate",),
    "claims.js": ("skipnb-claim",),
    "races.js": ("skipnb-race", '"colours": '),
    "slides.js": ("skipnb-figure",),
    "explorers.js": ("skipnb-figure",),
}
ANSWERS = "Four cases"  # the section of chapter 13 that solves its opening puzzle
PREFACE = (
    "*This notebook is a page of* Skip Connections, Measured*. It needs the book's package, "
    "`skipnb`. In a copy of the book's folder, run `pip install .`, or `python run.py lab` to open "
    "the whole book with its links.*"
)


def add_launch_buttons(app: Sphinx, config: Any) -> None:
    """Colab and Binder open a notebook from GitHub, so without that address they would be dead."""
    options = config.html_theme_options
    hosts = {
        "colab_url": "https://colab.research.google.com",
        "binderhub_url": "https://mybinder.org",
    }
    if str(options.get("repository_url")).startswith("https://github.com/"):
        options["launch_buttons"] = hosts | {"notebook_interface": "jupyterlab"}
    else:
        options["launch_buttons"] = {}


def prepare(app: Sphinx) -> None:
    # The chapters' kernels inherit these. With no stored results, every live cell really runs.
    os.environ["SKIPNB_BUILDING_SITE"] = "1"
    empty = tempfile.mkdtemp(prefix="skipnb-site-")
    atexit.register(shutil.rmtree, empty, ignore_errors=True)
    os.environ["SKIPNB_RESULTS"] = os.environ.get("SKIPNB_SITE_RESULTS", empty)
    for name, text in assets().items():
        write(app, name, text)


def assets() -> dict[str, str]:
    own = {path.name: path.read_text(encoding="utf-8") for path in (HERE / "static").iterdir()}
    shared = {
        "page.js": static_text("element.js"),
        "explorers.js": static_text("panels.js", "export.js"),
        "races.js": race.script(),
        "site.css": static_text("figures.css", "playground/race.css"),
    }
    texts = {name: f"{shared.get(name, '')}\n{text}" for name, text in own.items()}
    for task in TASKS:
        packet = json.dumps(race.packet(task))
        texts[f"examples/{task}.js"] = f"(globalThis.skipnbPackets ??= {{}}).{task} = {packet};"
    maths = files("sphinx-mathjax-offline") / "static" / "mathjax" / "tex-chtml.js"
    # Unpacked, MathJax cannot tell where its fonts lie. Nor should Tab stop at every formula.
    settings = """globalThis.MathJax = { ...globalThis.MathJax };
MathJax.loader = { paths: { mathjax: new URL("mathjax", STATIC).href } };
MathJax.options = { ...MathJax.options, menuOptions: { settings: { inTabOrder: false } } };
"""
    texts["mathjax/packed.js"] = settings + packed_script(maths.read_text("utf-8"), "mathsReady")
    return texts | {"plotly.js": packed_script(get_plotlyjs(), "plotlyReady")}


def write(app: Sphinx, name: str, text: str) -> None:
    path = Path(app.outdir, "_static", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def all_pages(app: Sphinx, env: Any, *_: Any) -> list[str]:
    """Sphinx cannot see that a page depends on skipnb and its records, so none counts as fresh."""
    return list(env.found_docs)


def relink(app: Sphinx, page: str, source: list[str]) -> None:
    """Chapters link to a copy of the back matter, for JupyterLab. The site has the original."""
    if page.startswith("chapters/"):
        original = source[0].replace("](book/solutions/solutions-", "](book/solutions/")
        source[0] = original.replace("](book/", "](../book/")


def hide_from_search(app: Sphinx, doctree: nodes.document) -> None:
    """Code, formulas and answers would crowd out the prose."""
    if app.env.docname.startswith(("book/solutions/", "book/cell-times")):
        app.env.metadata[app.env.docname]["nosearch"] = True
    for node in doctree.findall(nodes.Element):
        folded = "tag_hide-input" in node["classes"]
        answer = isinstance(node, nodes.section) and node[0].astext() == ANSWERS
        if folded or answer or isinstance(node, nodes.math | nodes.math_block):
            node["classes"].append("no-search")


def add_scripts(app: Sphinx, page: str, template: str, context: dict, doctree: Any) -> None:
    # jupyter-book adds Thebe, for remote kernels, twice over, which is an error in the console.
    scripts = context["script_files"]
    unwanted = "thebe", "tex-chtml"
    scripts[:] = [
        s for s in scripts if not any(u in f"{s.filename} {s.attributes}".lower() for u in unwanted)
    ]
    for script, signs in SCRIPTS.items():
        if any(sign in context.get("body", "") for sign in signs):
            app.add_js_file(script, loading_method="defer", priority=900)


def finish(app: Sphinx, error: Exception | None) -> None:
    for page in Path(app.outdir).rglob("*.html"):
        text = lightened(page.read_text(encoding="utf-8"), searches=page.stem == "search")
        page.write_text(text, encoding="utf-8")
    Path(app.outdir, ".nojekyll").touch()  # or GitHub Pages would drop _static
    sources = Path(app.outdir, "_sources")
    for path in sources.rglob("*.ipynb"):
        notebook = nbformat.read(path, nbformat.NO_CONVERT)
        notebook.metadata.pop("jupytext", None)  # it comes without its twin
        notebook.cells.insert(0, nbformat.v4.new_markdown_cell(PREFACE))
        script = f"globalThis.skipnbNotebook = {json.dumps(nbformat.writes(notebook))};"
        write(app, f"notebooks/{path.relative_to(sources).as_posix()}.js", script)


def setup(app: Sphinx) -> None:
    app.add_css_file("site.css")
    app.connect("config-inited", add_launch_buttons)
    app.connect("builder-inited", prepare)
    app.connect("env-get-outdated", all_pages)
    app.connect("source-read", relink)
    app.connect("doctree-read", hide_from_search, priority=900)
    app.connect("html-page-context", add_scripts, priority=900)
    app.connect("build-finished", finish)
