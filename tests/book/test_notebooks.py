import json
import os
import re

import jupytext
import pytest
from helpers import NOTEBOOKS, ROOT, python, serving
from nbformat.v4 import new_code_cell, new_notebook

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


def test_testing_an_idea_takes_under_thirty_lines():
    cells = jupytext.read(ROOT / "chapters" / "your-idea.py").cells
    own = [cell for cell in cells if "setup" not in cell.metadata.get("tags", [])]
    code = "\n".join(cell.source for cell in own if cell.cell_type == "code")
    assert len(list(filter(None, code.splitlines()))) < 30


def nbval(cells, folder, environment, *, watched):
    """If `watched`, the notebook also fails if its cells or explorers depend on their order."""
    timed = [cell.source for cell in cells if "timed" in cell.metadata.get("tags", [])]
    if watched:
        watch = f"import rerun; _watch = rerun.Watch(get_ipython(), {timed!r})"
        ask = "assert not (_faults := _watch.faults()), _faults"
        cells = [new_code_cell(watch), *cells, new_code_cell(ask)]
    jupytext.write(new_notebook(cells=cells), folder / "notebook.ipynb")
    environment = os.environ | environment | {"PYTHONPATH": str(ROOT / "tests" / "book")}
    options = "--nbval-lax", "--nbval-current-env"
    return python("-m", "pytest", *options, "notebook.ipynb", cwd=folder, env=environment)


@each_notebook
def test_it_runs_when_downloads_fail_and_a_chapter_in_any_order(path, tmp_path, live_results):
    with serving(503, b"") as hub:
        environment = {"SKIPNB_RESULTS": live_results, "HF_ENDPOINT": hub}
        environment |= {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_TOKEN": ""}
        cells = jupytext.read(path).cells
        done = nbval(cells, tmp_path, environment, watched=path.parent.name == "chapters")
    assert done.returncode == 0, done.stdout


def test_the_idea_turns_out_as_its_page_says(tmp_path, live_results):
    said = """
assert compare(mine, usual).verdict == "larger"
assert compare(records.where(shortcut="none"), usual).verdict == "larger"
growth = [probes.flow(arm[0].model(), x, y)["signal"] for arm in (mine, usual)]
assert growth[0][5] / growth[0][0] < 1.3 < 2 < growth[1][5] / growth[1][0]
"""
    cells = jupytext.read(ROOT / "chapters" / "your-idea.py").cells
    (example,) = re.findall(r"```python\n(.*?)```", cells[-1].source, re.S)
    cells += [new_code_cell(said), new_code_cell(example)]
    done = nbval(cells, tmp_path, {"SKIPNB_RESULTS": live_results}, watched=False)
    assert done.returncode == 0, done.stdout


def test_the_watch_sees_each_kind_of_fault(tmp_path):
    sources = [
        "from skipnb.views import Explorer, Slider; total = [0]; scale = 1",
        "total[0] += 1; print(total)",
        "Explorer(lambda n: str(n * scale), n=Slider('n', [1, 2]))",
        "scale = 2",
        "print('steady')",
    ]
    done = nbval(list(map(new_code_cell, sources)), tmp_path, {}, watched=True)
    assert "explorer of cell 3 has changed" in done.stdout and "cell 2 shows" in done.stdout
    assert "cell 5 shows" not in done.stdout
