"""Panels as JSON for the page, and as picture files."""

import base64
import json
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from skipnb.errors import OptionError, require_choice
from skipnb.files import write_atomically
from skipnb.views.browser import in_browser
from skipnb.views.canvas import static_text


class Panel:
    def to_panel(self) -> dict[str, Any]:
        raise NotImplementedError

    def save(self, path: Path | str) -> None:
        """Write it to `path`, as SVG, PDF or PNG by the suffix."""
        save_panels([encode(self)], path)


def encode(panel: Any) -> str:
    if isinstance(panel, str):
        content: dict[str, Any] = {"text": panel}
    elif isinstance(panel, go.Figure):
        content = {"plot": json.loads(panel.to_json())}
        content["plot"]["layout"].pop("template", None)  # panels.js supplies the page's theme
    elif hasattr(panel, "to_panel"):
        content = panel.to_panel()
    else:
        kind = type(panel).__name__
        raise OptionError(f"A panel is a Chart, a diagram, a plotly figure or text, not a {kind}.")
    return json.dumps(content, separators=(",", ":"), allow_nan=False)


def save_panels(panels: list[str], path: Path | str) -> None:
    path = Path(path).expanduser()
    require_choice("kind of picture", kind := path.suffix.lower(), (".svg", ".pdf", ".png"))
    if not panels:
        raise OptionError("This figure has no panel to save.")

    def draw(page: Any) -> bytes:
        page.add_script_tag(content=get_plotlyjs())
        page.add_script_tag(content=static_text("element.js", "panels.js", "export.js"))
        page.evaluate("async panels => { globalThis.svg = await asSvg(Plotly, panels) }", panels)
        if kind == ".svg":
            return page.evaluate("new XMLSerializer().serializeToString(svg)").encode()
        if kind == ".png":
            return base64.b64decode(page.evaluate("asPng(svg)").partition(",")[2])
        width, height = page.evaluate("[svg.width.baseVal.value, svg.height.baseVal.value]")
        page.add_style_tag(content="body { margin: 0 } body > svg { display: block }")
        page.evaluate("document.body.replaceChildren(svg)")
        return page.pdf(width=f"{width + 1}px", height=f"{height + 1}px", print_background=True)

    write_atomically(path, in_browser(draw))
