"""Each notebook is written from its script, without outputs."""

import tomllib
from pathlib import Path
from typing import Any

import jupytext
import nbformat
from jupytext.combine import combine_inputs_with_outputs

from skipnb.errors import SkipnbError
from skipnb.files import BOOK


def scripts() -> list[Path]:
    return sorted([*BOOK.glob("chapters/*.py"), *BOOK.glob("book/solutions/*.py")])


def refuse_unsaved_edits() -> None:
    """An editor that knows nothing of pairs saves only the notebook."""
    for script in scripts():
        path = script.with_suffix(".ipynb")
        newer = path.exists() and path.stat().st_mtime > script.stat().st_mtime
        if newer and _sources(path) != _sources(script):
            raise SkipnbError(
                f"{path.relative_to(BOOK)} has edits that its script lacks. To keep them, run "
                "jupytext --sync on it; to drop them, delete it."
            )


def twin(script: Path) -> bytes:
    notebook, path = jupytext.read(script), script.with_suffix(".ipynb")
    if path.exists():  # cells would otherwise get new ids every time
        matched = combine_inputs_with_outputs(jupytext.read(script), jupytext.read(path))
        for cell, known in zip(notebook.cells, matched.cells, strict=True):
            cell.id = known.id
    pairing = tomllib.loads(script.with_name("jupytext.toml").read_text(encoding="utf-8"))
    notebook.metadata["jupytext"] = {k: v for k, v in pairing.items() if k.endswith("_filter")}
    return f"{nbformat.writes(notebook)}\n".encode()


def _sources(path: Path) -> list[Any]:
    return [cell.source for cell in jupytext.read(path).cells]
