"""Print a built site as one book."""

import io
import tempfile
from pathlib import Path
from typing import Any

from skipnb.errors import SkipnbError
from skipnb.files import write_atomically
from skipnb.views.browser import in_browser
from skipnb.views.canvas import static_text

HERE = Path(__file__).parent


def print_site(site: Path, out: Path) -> int:
    """Gives the number of pages."""
    site = site.expanduser().resolve()
    if not (site / "_static" / "explorers.js").exists():
        raise SkipnbError(f"{site} is not a site that `skipnb site` or `run.py build` made.")
    paths = [*site.glob("chapters/*.html"), *site.glob("book/**/*.html")]
    pages = {p.relative_to(site).as_posix(): p.read_text(encoding="utf-8") for p in paths}

    def work(page: Any) -> tuple[bytes, int]:
        from pypdf import PdfReader

        with tempfile.TemporaryDirectory() as folder:
            (shell := Path(folder, "book.html")).write_text(_shell(site), encoding="utf-8")
            page.goto(shell.as_uri())
            page.evaluate("([pages, site]) => bind(pages, site)", [pages, f"{site.as_uri()}/"])
            # Only printing tells where each heading falls, so the contents need a second pass.
            draft = PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True)))
            places = draft.named_destinations.items()
            numbers = {n.lstrip("/"): draft.get_destination_page_number(to) for n, to in places}
            page.evaluate("numberContents", numbers)
            options = {"print_background": True, "outline": True, "tagged": True}
            return page.pdf(prefer_css_page_size=True, **options), len(draft.pages)

    content, count = in_browser(work)
    write_atomically(out.expanduser(), content)
    return count


def _shell(site: Path) -> str:
    static = (site / "_static").as_uri()
    own = {name: (HERE / name).read_text(encoding="utf-8") for name in ("print.css", "print.js")}
    scripts = (f'<script src="{static}/{n}"></script>' for n in ("page.js", "plotly.js"))
    return (
        f'<!doctype html><html lang="en" data-theme="light"><meta charset="utf-8">'
        f'<link rel="stylesheet" href="{static}/pygments.css">'
        f"<style>{static_text('figures.css')}{own['print.css']}</style><body>{''.join(scripts)}"
        f"<script>{static_text('panels.js', 'export.js')}{own['print.js']}</script>"
    )
