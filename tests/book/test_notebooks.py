import json
import os

import jupytext
import pytest
from helpers import NOTEBOOKS, ROOT, python

each_notebook = pytest.mark.parametrize(
    "path", NOTEBOOKS, ids=lambda p: f"{p.parent.name}/{p.stem}"
)


def test_every_script_has_its_notebook():
    scripts = [*ROOT.glob("chapters/*.py"), *ROOT.glob("book/solutions/*.py")]
    assert sorted(script.with_suffix(".ipynb") for script in scripts) == NOTEBOOKS != []


@each_notebook
def test_the_pair_is_in_sync_and_holds_no_output(path):
    def content(notebook):
        return [(c.cell_type, c.source, c.metadata.get("tags")) for c in notebook.cells]

    assert content(jupytext.read(path)) == content(jupytext.read(path.with_suffix(".py")))
    stored = json.loads(path.read_bytes())
    assert "widgets" not in stored["metadata"]
    assert not any(cell.get("outputs") for cell in stored["cells"])


@each_notebook
def test_nbval_with_an_empty_cache(path, tmp_path):
    empty = {"SKIPNB_RESULTS": str(tmp_path / "results"), "SKIPNB_DATA": str(tmp_path / "data")}
    empty |= {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    done = python("-m", "pytest", "--nbval-lax", path, env=os.environ | empty)
    assert done.returncode == 0, done.stdout
