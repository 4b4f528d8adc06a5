"""Open the chapters in JupyterLab."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from skipnb.files import BOOK, IN_CHECKOUT, write_atomically

# Scripts come last: Lab refuses a pair whose notebook is the newer.
_KINDS = (".toml", ".md", ".svg", ".ipynb", ".py")
_FOLDERS = ("chapters", "book", "book/solutions", "book/manual")


def open_lab(folder: Path | None, jupyter_arguments: Sequence[str]) -> int:
    if folder is None and IN_CHECKOUT:
        # From the top, so that the package's source is there to browse.
        root, tour = BOOK, "chapters/00-tour.ipynb"
    else:
        root, tour = copy_book(folder or Path("skipnb-book")), "00-tour.ipynb"
    command = [sys.executable, "-m", "jupyterlab", f"--ServerApp.root_dir={root}"]
    command += [f"--LabApp.default_url=/lab/tree/{tour}", *jupyter_arguments]
    if os.name == "posix":
        os.execv(sys.executable, command)  # so that Ctrl-C and kill reach Jupyter itself
    return subprocess.call(command)


def copy_book(folder: Path) -> Path:
    """Copy the pages that `folder` lacks. One that is there, as either twin, is the reader's."""
    folder = folder.expanduser().resolve()
    for part in _FOLDERS:
        target = folder if part == "chapters" else folder / part
        present = {path.stem for path in target.glob("*") if path.suffix in _KINDS}
        for source in (path for kind in _KINDS for path in sorted((BOOK / part).glob(f"*{kind}"))):
            if source.stem not in present and not source.name.startswith("."):
                write_atomically(target / source.name, relinked(source.read_bytes()))
    return folder


def relinked(page: bytes) -> bytes:
    """In a copy, the chapters lie at the top, beside `book`."""
    return page.replace(b"../chapters/", b"../")
