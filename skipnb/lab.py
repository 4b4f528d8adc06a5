"""Open the chapters in JupyterLab."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

from skipnb.errors import SkipnbError
from skipnb.files import BOOK, IN_CHECKOUT, write_atomically

# Scripts come last: Lab refuses a pair whose notebook is the newer.
_PAIR = (".ipynb", ".py")
_KINDS = (".toml", ".md", ".svg", *_PAIR)
_FOLDERS = ("chapters", "book", "book/solutions", "book/manual")
_CONTENTS = re.compile(rb"```\{tableofcontents\}\s*```")
_TO_SOLUTIONS = rb"\[([^\]\n]*)\]\([\w./-]*solutions/[^)]*\)"
_STUDENTS = ".no-solutions"  # marks a students' edition, so that opening it again adds none
COPY = Path("skipnb-book")


def open_lab(
    folder: Path | None, jupyter_arguments: Sequence[str], *, solutions: bool = True
) -> int:
    if version("ipywidgets").startswith("7."):  # allowed for Colab's sake
        raise SkipnbError("JupyterLab cannot draw ipywidgets 7. Run: pip install -U ipywidgets")
    if folder is None and IN_CHECKOUT and solutions:
        # From the top, so that the package's source is there to browse.
        root, tour = BOOK, "chapters/00-tour.ipynb"
    else:
        root, tour = copy_book(folder or COPY, solutions=solutions), "00-tour.ipynb"
    command = [sys.executable, "-m", "jupyterlab", f"--ServerApp.root_dir={root}"]
    command += [f"--LabApp.default_url=/lab/tree/{tour}", *jupyter_arguments]
    if os.name == "posix":
        os.execv(sys.executable, command)  # so that Ctrl-C and kill reach Jupyter itself
    return subprocess.call(command)


def copy_book(folder: Path, *, solutions: bool = True) -> Path:
    """Copy the pages that `folder` lacks. One that is there, as either twin, is the reader's."""
    folder = folder.expanduser().resolve()
    if not solutions:
        if (folder / "book" / "solutions").exists():
            raise SkipnbError(f"{folder} already has the solutions. Choose a new folder.")
        write_atomically(folder / _STUDENTS, b"")
    students = (folder / _STUDENTS).exists()
    for part in (part for part in _FOLDERS if not (students and "solutions" in part)):
        target = folder if part == "chapters" else folder / part
        present = {path.stem for path in target.glob("*") if path.suffix in _KINDS}
        for source in (path for kind in _KINDS for path in sorted((BOOK / part).glob(f"*{kind}"))):
            copy = target / name_of_copy(source, folder)
            if copy.stem not in present and not source.name.startswith("."):
                page = relinked(source.read_bytes(), folder)
                write_atomically(copy, without_solutions(page) if students else page)
    return folder


def without_solutions(page: bytes) -> bytes:
    """A chapter loses its pointer to them, and any other link to them becomes plain words."""
    pointer = rb"Worked answers are in the " + _TO_SOLUTIONS + rb"\."
    page = re.sub(pointer, b"Where a cell ends in `check`, it tells you what is wrong.", page)
    return re.sub(_TO_SOLUTIONS, rb"\1", page)


def name_of_copy(source: Path, chapters: Path) -> str:
    """Solutions get a prefix, since Lab names a tab after its file, and their chapter is open too.

    A reader's older chapter may link to the bare name, and then gets that.
    """
    if source.parent.name != "solutions" or source.suffix not in _PAIR:
        return source.name
    twins = (chapters / f"{source.stem}{kind}" for kind in _PAIR)
    chapter = next((twin.read_bytes() for twin in twins if twin.is_file()), b"")
    bare = f"solutions/{source.stem}.ipynb".encode() in chapter
    return source.name if bare else f"solutions-{source.name}"


def relinked(page: bytes, chapters: Path) -> bytes:
    """In a copy, the chapters lie at the top, beside `book`, and no directive is carried out."""
    page = page.replace(b"../chapters/", b"../")
    return _CONTENTS.sub(lambda _: "\n".join(_list_of_solutions(chapters)).encode(), page)


def _list_of_solutions(chapters: Path) -> Iterator[str]:
    for source in sorted(BOOK.glob("book/solutions/*.ipynb")):
        yield f"- [{source.stem}]({name_of_copy(source, chapters)})"
