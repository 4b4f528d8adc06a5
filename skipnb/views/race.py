"""The playground, in which the browser itself trains two networks."""

import json
from dataclasses import dataclass
from functools import cache
from typing import Any

import anywidget
import traitlets

from skipnb.playground import TASKS, stored
from skipnb.progress import building_site
from skipnb.views import theme
from skipnb.views.canvas import deflated, leave_a_prompt, static_text, view_of

_WORKER = ("network.js", "examples.js", "racer.js", "worker.js")
_PAGE: tuple[str, ...] = ("examples.js", "settings.js", "plots.js", "pictures.js", "controls.js")
_PAGE += ("layers.js", "trainer.js", "race.js")


def _text(*names: str) -> str:
    return static_text(*(f"playground/{name}" for name in names))


def script() -> str:
    """All that the page runs. A page opened from a file can start a worker only from text."""
    shortcuts = ("none", "identity", "scaled", "projected", "gated")
    host = {"worker": _text(*_WORKER), "python": _text("race.py")}
    colours = {"colours": {name: theme.colour(name) for name in shortcuts}}
    return f"const SOURCES = {json.dumps(host | colours)};\n{_text(*_PAGE)}"


@cache
def packet(task: str) -> dict[str, Any]:
    data = stored(task)
    colours = data.y.ndim == 2
    sizes = {"outputs": 3 if colours else int(data.y.max()) + 1, "colours": colours}
    inputs = {"scale": data.scale, "shift": data.shift.tolist()}
    return {"x": deflated(data.x.tobytes()), "y": deflated(data.y.tobytes())} | sizes | inputs


class _Widget(anywidget.AnyWidget):
    _esm = f"{static_text('element.js')}\n{script()}\n{_text('lab.js')}"
    _css = static_text("figures.css", "playground/race.css")
    packets = traitlets.Dict().tag(sync=True)


@dataclass(frozen=True)
class Race:
    """The playground: a plain network and one with shortcuts train side by side in the browser.

    It needs no kernel once it is shown.
    """

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        leave_a_prompt()
        shown: dict[str, Any] = {"text/html": '<div class="skipnb-race"></div>'}
        if not building_site():
            shown = view_of(_Widget(packets={task: packet(task) for task in TASKS}))
        return shown | {"text/plain": "The playground (run the cell to see it)"}
