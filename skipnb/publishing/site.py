"""Build the site from a copy of the book, since chapters write beside themselves as they run."""

import re
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from skipnb.errors import SkipnbError
from skipnb.files import BOOK
from skipnb.lab import without_solutions

_BUILD = "from jupyter_book.cli.main import main; main()"
_SOLUTIONS = re.compile(r"^( *)- file: book/solutions/index\n(?:\1 .*\n)*", re.M)


def build_site(out: Path, *, solutions: bool = True) -> Path:
    """`out` is replaced only once the new site is whole, and only if it is a site or empty."""
    if not find_spec("jupyter_book"):
        raise SkipnbError('Building the site needs the extra `site`: pip install ".[site]"')
    out = out.expanduser().resolve()
    # A repository that Pages serves keeps its own hidden files, and its CNAME.
    old = [p for p in out.glob("*") if not p.name.startswith(".") and p.name != "CNAME"]
    if out.is_file() or (old and not (out / "_static" / "explorers.js").exists()):
        raise SkipnbError(f"{out} holds other things than this book's site. Choose a new folder.")
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="skipnb-site-") as folder:
        source = staged(Path(folder), solutions=solutions)
        if subprocess.call([sys.executable, "-c", _BUILD, "build", folder, "-W"]):
            raise SkipnbError(f"The build failed, for the reason above. {out} is as it was.")
        built = source / "_build" / "html"
        for name in ("book", "chapters", "_sources", "_static"):  # or old solutions would remain
            shutil.rmtree(out / name, ignore_errors=True)
        shutil.copytree(built, out, dirs_exist_ok=True)
    return out


def staged(folder: Path, *, solutions: bool) -> Path:
    pages = [*BOOK.glob("_*.yml"), *BOOK.glob("chapters/*.ipynb"), *BOOK.glob("book/**/*.*")]
    for page in pages:
        name = page.relative_to(BOOK)
        hidden = any(part.startswith((".", "__")) for part in name.parts)
        if hidden or ("solutions" in name.parts and (not solutions or page.suffix == ".py")):
            continue
        content = page.read_bytes()
        if not solutions and page.name == "_toc.yml":
            content = _SOLUTIONS.sub("", page.read_text(encoding="utf-8")).encode()
        elif not solutions and page.suffix in (".md", ".ipynb"):
            content = without_solutions(content)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder
