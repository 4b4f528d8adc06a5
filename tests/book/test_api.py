"""The page on the Python package is current, and says all that a public name takes."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest
from helpers import ROOT

from authoring import api


def test_the_page_is_current():
    assert api.PAGE.read_text(encoding="utf-8") == api.page(), "run: python run.py sync"


def test_every_public_name_describes_its_arguments():
    assert [fault for name in api.names() for fault in api.faults(name, api.find(name))] == []


def test_every_released_name_is_on_the_page():
    page, public = api.page(), [api.find(name) for name in api.names()]
    for line in (ROOT / "tests" / "released-names.txt").read_text(encoding="utf-8").splitlines():
        name = line.split()[0]
        if (last := name.rpartition(".")[2]).isupper():
            assert re.search(rf"[`.]{last}`", page), name
        elif not name.startswith("skipnb.auditing."):  # the report has a page of its own
            assert api.find(name) in public, name


def test_the_sections_keep_their_addresses():
    released = ["compare", "models", "datasets", "probes", "detection", "training", "experiments"]
    headings = {f"skipnb.{name}" for name in [*released, "views and skipnb.exercises"]}
    assert headings <= {*re.findall(r"^## (.*)", api.page(), re.MULTILINE)}


def test_an_entry_is_a_signature_a_summary_and_a_list():
    home = Path.home()

    def draw(x, y=(1,), *more, root=home, key=lambda: 0, mode="a", **style):
        """Draw it.

        Args:
            x, y: Where, over
                two lines.

        Returns:
            Shapes: (N, 4).
        """

    assert list(api.entry("draw", draw)) == [
        '`draw(x, y=(1,), *more, root=..., key=..., mode="a", **style)`',
        "Draw it.",
        "- `x`, `y`: Where, over two lines.\n- **Returns:** Shapes: (N, 4).",
    ]


@pytest.mark.parametrize(
    ("docstring", "fault"),
    [
        (None, "has no docstring"),
        ("Takes a depth.", "does not describe depth"),
        ("Go.\n\nArgs:\n    depth: Layers.\n    width: Units.", "describes width"),
        ("Go.\n\nArgs:\n    depth: Layers.\n\nAn afterthought.", "loses text"),
        ("Go.\n\nArgs:\n    depth without a colon", "loses text"),
    ],
)
def test_a_poor_docstring_is_noticed(docstring, fault):
    thing = dataclass(type("Thing", (), {"__doc__": docstring, "__annotations__": {"depth": int}}))
    assert fault in " ".join(api.faults("Thing", thing))
