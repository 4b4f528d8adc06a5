"""One progress bar for notebooks and terminals, and notes that only a notebook shows."""

import io
import os
import sys
from collections.abc import Callable
from typing import Any

from tqdm import tqdm


def building_site() -> bool:
    """True while the site is built: its pages have no kernel, so widgets would be dead."""
    return bool(os.environ.get("SKIPNB_BUILDING_SITE"))


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")  # a terminal should not pay for importing it
    return hasattr(ipython and ipython.get_ipython(), "kernel") and not building_site()


def show_in_notebook(text: str, html: str | None = None) -> None:
    """Add an output to the running cell. Anywhere else, do nothing."""
    if in_notebook():
        from IPython.display import display

        display({"text/plain": text} | ({"text/html": html} if html else {}), raw=True)


class _NotebookBar(tqdm):
    """A line of text that is rewritten. tqdm's own is a widget, which a saved notebook loses."""

    @staticmethod
    def status_printer(_: Any) -> Callable[[str], None]:
        from IPython.display import DisplayHandle

        handle, shown = DisplayHandle(), False

        def show(line: str) -> None:
            nonlocal shown
            (handle.update if shown else handle.display)({"text/plain": line}, raw=True)
            shown = True

        return show


def progress_bar(label: str, total: int | None, *, show: bool = True, **options: Any) -> tqdm:
    if building_site() or not show:
        options["disable"] = True
    options |= {"desc": label, "total": total, "mininterval": 0.5}
    if in_notebook():
        return _NotebookBar(file=io.StringIO(), ascii=False, **options)
    return tqdm(**options)
