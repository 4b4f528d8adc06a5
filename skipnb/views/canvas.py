"""The widget on which panels are drawn in JupyterLab.

plotly's FigureWidget sends its own 5 MB of script with every figure, and changes a figure in steps.
This one shares a single copy of plotly.js, and replaces whole panels with the site's own script.
"""

import base64
import gzip
import threading
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import traitlets
from plotly.offline import get_plotlyjs

from skipnb.progress import show_in_notebook

STATIC = Path(__file__).with_name("static")


def static_text(*names: str) -> str:
    return "\n".join((STATIC / name).read_text(encoding="utf-8") for name in names)


def deflated(content: bytes) -> str:
    """What `inflate` in element.js undoes."""
    return base64.b64encode(gzip.compress(content, mtime=0)).decode()


class _Script(anywidget.AnyWidget):
    _esm = "export default {};"
    source = traitlets.Unicode().tag(sync=True)


@cache
def _plotly_script() -> _Script:
    return _Script(source=get_plotlyjs())


class Canvas(anywidget.AnyWidget):
    _esm = static_text("element.js", "panels.js", "export.js", "lab.js")
    _css = static_text("figures.css")
    plotly = traitlets.Unicode().tag(sync=True)  # a reference, as `controls` are
    panels = traitlets.List(traitlets.Unicode()).tag(sync=True)
    caption = traitlets.Unicode().tag(sync=True)
    # The browser counts each use of a control, and shows that it waits until the count comes back.
    controls = traitlets.List(traitlets.Unicode()).tag(sync=True)
    asked = traitlets.Int().tag(sync=True)
    answered = traitlets.Int().tag(sync=True)

    def __init__(self, caption: str, controls: Iterable[ipywidgets.Widget]) -> None:
        references = [f"IPY_MODEL_{widget.model_id}" for widget in (_plotly_script(), *controls)]
        super().__init__(plotly=references[0], caption=caption, controls=references[1:])
        self.lock = threading.Lock()
        traitlets.dlink((self, "asked"), (self, "answered"))


def view_of(widget: ipywidgets.Widget) -> dict[str, Any]:
    """What shows a widget. In Colab's ipywidgets 7, a widget does not give this itself."""
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    return {"application/vnd.jupyter.widget-view+json": view}


def leave_a_prompt() -> None:
    """Put a script into the cell's output, for when the notebook is opened without its kernel."""
    show_in_notebook("", f"<script>{static_text('reopened.js')}</script>")
