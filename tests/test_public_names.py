"""No page names a helper that is gone, and no name that a release offered has been taken back."""

import ast
import inspect
import re

import pytest
from helpers import ROOT

from authoring import api
from skipnb import models

RELEASED = ROOT / "tests" / "released-names.txt"  # only ever add to it
PAGES = [
    *ROOT.glob("chapters/*.py"),
    *ROOT.glob("book/solutions/*.py"),
    *ROOT.glob("book/**/*.md"),
    ROOT / "README.md",
]


def exists(name):
    return api.find(name) is not None


def names_used(text, code):
    """Those imported in `code`, and dotted ones anywhere in `text`: in dead branches and prose."""
    full = {part: f"skipnb.{part}" for part in ("models", "probes", "experiments", "datasets")}
    full["skipnb"] = "skipnb"
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("skipnb"):
            full |= {
                alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names
            }
    modules = [name for name in full if inspect.ismodule(api.find(full[name]))]
    dotted = re.findall(rf"(?<![\w./-])({'|'.join(modules)})\.(?!md\b|py\b)(\w+)", text)
    return {*full.values(), *(f"{full[module]}.{name}" for module, name in dotted)}


@pytest.mark.parametrize("path", PAGES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_every_name_on_a_page_exists(path):
    text = path.read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", text, re.S) if path.suffix == ".md" else [text]
    assert [name for name in names_used(text, "\n".join(blocks)) if not exists(name)] == []


def test_a_lost_helper_would_be_noticed():
    page = "from skipnb.views import gone, theme\n# try `models.lost`\nif 0: theme.PINK"
    lost = {name for name in names_used(page, page) if not exists(name)}
    assert lost == {"skipnb.views.gone", "skipnb.models.lost", "skipnb.views.theme.PINK"}


def test_released_names_and_their_arguments_are_still_there():
    """A line is a name, then its arguments. Those before a * may be given by position."""
    for line in RELEASED.read_text(encoding="utf-8").splitlines():
        name, *arguments = line.split()
        assert exists(name), name
        if arguments:
            now = list(inspect.signature(api.find(name)).parameters)
            by_position = arguments[: [*arguments, "*"].index("*")]
            assert now[: len(by_position)] == by_position and {*arguments} - {"*"} <= {*now}, name


def test_released_methods_of_networks_are_still_there():
    """Their classes are private, so they have no line in the list."""
    assert callable(models.window_classifier(width=1).window_by_window)
    linearised = models.linearised_resnet(8, width=2)
    assert callable(linearised.napl)
    assert all(hasattr(layer, "linear") for layer in linearised.layers())
