"""`jupyter lab chapters` opens nothing outside that folder, so it holds a copy of the back matter.

A symbolic link would not survive a checkout on Windows, nor let those pages link back.
"""

from pathlib import Path

from skipnb.files import BOOK
from skipnb.lab import name_of_copy, relinked

SOURCE, COPY = BOOK / "book", BOOK / "chapters" / "book"
_PAGES = ("*.md", "*.svg", "manual/*.md", "solutions/*.md", "solutions/*.ipynb")
_UNPAIRED = b"""# `python run.py sync` writes this folder. Edit the originals, in ../../book.
formats = ""
"""


def pages() -> dict[Path, bytes]:
    copies = {}
    for name in _names(SOURCE):
        copy = COPY / name.with_name(name_of_copy(name, COPY.parent))
        copies[copy] = relinked((SOURCE / name).read_bytes(), COPY.parent)
    return copies | {COPY / "jupytext.toml": _UNPAIRED}


def orphans() -> list[Path]:
    return sorted({COPY / name for name in _names(COPY)} - pages().keys())


def _names(folder: Path) -> set[Path]:
    return {path.relative_to(folder) for pattern in _PAGES for path in folder.glob(pattern)}
