"""An explorer is some controls and one pure function from their values to panels.

JupyterLab calls the function at each change. The site has no kernel, so its page carries the panels
of every state. One script, static/panels.js, draws them in both places.
"""

import html
import json
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import ipywidgets

from skipnb.errors import require_choice
from skipnb.progress import building_site
from skipnb.views.canvas import Canvas, leave_a_prompt, view_of
from skipnb.views.controls import Control
from skipnb.views.saving import encode, save_panels
from skipnb.views.workbench import RUN_COLOURS, Workbench


class Explorer:
    """A figure with controls, which works in JupyterLab and on the site.

    Args:
        draw: Takes the controls' values by name, and returns a panel or a list of them. A panel is
            a `Chart`, a diagram, a plotly figure or a line of text.
        caption: What to look at.
        workbench: A `Workbench`, for a Train button.
        **controls: A `Slider` or `Choice` for each argument of `draw`.
    """

    def __init__(
        self,
        draw: Callable[..., Any],
        *,
        caption: str = "",
        workbench: Workbench | None = None,
        **controls: Control,
    ) -> None:
        self.draw, self.caption, self.workbench, self.controls = draw, caption, workbench, controls

    def states(self) -> Iterator[dict[str, Any]]:
        """Every setting of the controls; the last control changes fastest."""
        for values in product(*(control.values for control in self.controls.values())):
            yield dict(zip(self.controls, values, strict=True))

    def panels(self, **state: Any) -> list[str]:
        """What `draw` gives for this state, as one JSON text a panel."""
        drawn = self.draw(**state)
        return [encode(panel) for panel in (drawn if isinstance(drawn, list | tuple) else [drawn])]

    def save(self, path: Path | str, **state: Any) -> None:
        """Write the panels as a picture, without the caption.

        This needs Playwright, and Chrome, Edge or Chromium. **Save as**, under a figure, does not.

        Args:
            path: Ends in .svg, .pdf or .png.
            **state: Values for the controls, by name. The others are as they start.
        """
        for name, value in state.items():
            require_choice("control", name, self.controls)
            require_choice(name, value, self.controls[name].values)
        start = {name: control.values[control.start] for name, control in self.controls.items()}
        save_panels(self.panels(**start | state), path)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        leave_a_prompt()
        shown = {"text/html": self._page()} if building_site() else view_of(self._widget())
        return shown | {"text/plain": f"Figure (run the cell to see it): {self.caption}"}

    def _widget(self) -> ipywidgets.Widget:
        inputs = {name: control.widget() for name, control in self.controls.items()}
        canvas = Canvas(self.caption, inputs.values())

        def state() -> dict[str, Any]:
            return {name: self.controls[name].values[w.index] for name, w in inputs.items()}

        def redraw(_: Any = None) -> None:
            with canvas.lock:  # a workbench redraws from its own thread
                now = state()
                for name, widget in inputs.items():
                    widget.disabled = not self.controls[name].applies(now)
                try:
                    canvas.panels = self.panels(**now)
                except Exception as error:
                    # Lab would log it out of sight, and leave the last state's plot on show.
                    canvas.panels = [encode(f"Cannot draw {now}: {error!r}")]
                    raise

        redraw()
        for widget in inputs.values():
            widget.observe(redraw, "index")
        rows = (
            [ipywidgets.Box(list(inputs.values())).add_class("skipnb-controls")] if inputs else []
        )
        if self.workbench:
            rows.append(self.workbench.widget(state, redraw))
        return ipywidgets.VBox([*rows, canvas]).add_class("skipnb-figure")

    def _page(self) -> str:
        stored: dict[str, int] = {}  # states share panels, so each is stored once
        in_browser = self.workbench and self.workbench.in_browser
        states = [
            {
                "panels": [stored.setdefault(panel, len(stored)) for panel in self.panels(**state)],
                "applies": [control.applies(state) for control in self.controls.values()],
            }
            | ({"train": in_browser(**state)} if in_browser else {})
            for state in self.states()
        ]
        controls = [
            {"kind": c.kind, "label": c.label, "options": c.labels, "start": c.start}
            for c in self.controls.values()
        ]
        content = {"controls": controls, "states": states, "panels": list(stored)}
        content |= {"colours": list(RUN_COLOURS)} if in_browser else {}
        inert = json.dumps(content).replace(
            "<", "\\u003c"
        )  # so that no text can close the script element
        note = "The Train button needs a running notebook: open this chapter in JupyterLab."
        caption = f"{self.caption} {note}" if self.workbench and not in_browser else self.caption
        return (
            f'<figure class="skipnb-figure"><script type="application/json">{inert}</script>'
            "<noscript>This figure needs JavaScript.</noscript>"
            f'<figcaption class="skipnb-caption">{html.escape(caption)}</figcaption></figure>'
        )


def figure(*panels: Any, caption: str = "") -> Explorer:
    """Show panels side by side, as an `Explorer` with no controls.

    Args:
        *panels: Charts, diagrams, plotly figures or lines of text.
        caption: What to look at.
    """
    return Explorer(lambda: panels, caption=caption)
