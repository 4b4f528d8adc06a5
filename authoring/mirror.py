"""`jupyter lab chapters` opens nothing outside that folder, so it holds a copy of the back matter.

A symbolic link would not survive a checkout on Windows, nor let those pages link back.
"""

from pathlib import Path

from skipnb.files import BOOK
from skipnb.lab import relinked

SOURCE, COPY = BOOK / "book", BOOK / "chapters" / "book"
_PAGES = ("*.md", "*.svg", "manual/*.md", "solutions/*.md", "solutions/*.ipynb")
_UNPAIRED = b"""# `python run.py sync` writes this folder. Edit the originals, in ../../book.
formats = ""
"""


def pages() -> dict[Path, bytes]:
    copies = {COPY / name: relinked((SOURCE / name).read_bytes()) for name in _names(SOURCE)}
    return copies | {COPY / "jupytext.toml": _UNPAIRED}


def orphans() -> list[Path]:
    return [COPY / name for name in sorted(_names(COPY) - _names(SOURCE))]


def _names(folder: Path) -> set[Path]:
    return {path.relative_to(folder) for pattern in _PAGES for path in folder.glob(pattern)}
