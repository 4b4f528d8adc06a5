"""The few kinds of plot that the book uses, as plotly specifications.

They are plain dictionaries because building a validated `go.Figure` takes longer than drawing it.
"""

import html
import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from skipnb.errors import OptionError
from skipnb.views.saving import Panel
from skipnb.views.svg import png_address
from skipnb.views.theme import NEUTRAL

Span = tuple[float, float]


class Chart(Panel):
    """One plot, as a panel for `figure` or an `Explorer`.

    Its methods return the chart, so they can be chained. Labels take Unicode, not TeX.

    Args:
        title: The heading.
        x, y: The axes' labels.
        log: The logarithmic axes: "x", "y" or "xy".
        x_range, y_range: An axis's two ends. By default they fit the data.
        x_ticks: Where to mark the x axis.
    """

    def __init__(
        self,
        title: str,
        *,
        x: str,
        y: str,
        log: str = "",
        x_range: Span | None = None,
        y_range: Span | None = None,
        x_ticks: Sequence[float] | None = None,
    ) -> None:
        self.title = title
        self.data: list[dict[str, Any]] = []
        self._key: list[str] = []  # what the marks mean that no legend explains
        self.layout: dict[str, Any] = {
            "xaxis": _axis(x, "x" in log, x_range),
            "yaxis": _axis(y, "y" in log, y_range),
        }
        if x_ticks is not None:
            self.layout["xaxis"] |= {"tickvals": list(x_ticks), "exponentformat": "none"}

    def line(
        self,
        x: Any,
        y: Any,
        name: str = "",
        colour: str = NEUTRAL,
        *,
        dash: str = "solid",
        marker: str | None = None,
        width: float = 2.2,
    ) -> Self:
        """Draw a line.

        Args:
            x, y: The points' coordinates.
            name: Its entry in the legend, if any.
            colour: A CSS colour, such as `theme.RESIDUAL`.
            dash: A plotly dash style, such as "dot".
            marker: A plotly symbol for each point, such as "circle".
            width: In pixels.
        """
        line = {"color": colour, "dash": dash, "width": width}
        mode = "lines+markers" if marker else "lines"
        return self._add(x, y, name, mode=mode, line=line, marker={"symbol": marker, "size": 7})

    def points(
        self, x: Any, y: Any, name: str = "", colour: str = NEUTRAL, *, marker: str = "circle"
    ) -> Self:
        """Draw points that no line joins.

        Args:
            x, y, name, colour, marker: As for `line`.
        """
        style = {"color": colour, "symbol": marker, "size": 8, "opacity": 0.8}
        return self._add(x, y, name, mode="markers", marker=style)

    def seeds(self, x: Any, runs: Any, name: str = "", colour: str = NEUTRAL, **style: Any) -> Self:
        """Draw the mean of several runs (geometric on a log axis), and shade their range.

        Where any seed has diverged there is a gap: a mean of the survivors would flatter.

        Args:
            x: The positions, such as epochs.
            runs: A row for each seed, (seeds, len(x)).
            name, colour: As for `line`.
            **style: The other options of `line`.
        """
        x, runs = np.asarray(x, float), np.asarray(runs, float)
        if runs.shape[1:] != x.shape:
            raise OptionError(f"runs must be (seeds, {len(x)}), to go with x, not {runs.shape}.")
        mean = self._mean(runs, "yaxis")
        if len(runs) > 1:
            self._explain("A band is the range of several runs, and its line their mean.", "yaxis")
        gaps = np.flatnonzero(~np.isfinite(mean))
        for part in np.split(np.arange(len(x)), np.union1d(gaps, gaps + 1)):
            if len(runs) > 1 and len(part) > 1:
                self.band(x[part], runs.min(0)[part], runs.max(0)[part], name=name, colour=colour)
        return self.line(x, mean, name, colour, **style)

    def band(self, x: Any, low: Any, high: Any, *, name: str, colour: str) -> Self:
        """Shade a range around the line of that name."""
        x, low, high = (np.asarray(values, float) for values in (x, low, high))
        x, low, high = (values[np.isfinite(low + high)] for values in (x, low, high))
        fill = {"fill": "toself", "fillcolor": colour, "opacity": 0.18, "hoverinfo": "skip"}
        outline = np.r_[x, x[::-1]], np.r_[low, high[::-1]]
        return self._add(*outline, "", mode="none", legendgroup=_as_text(name), **fill)

    def bars(self, x: Any, y: Any, name: str = "", colour: str = NEUTRAL) -> Self:
        """Draw bars. Several series stand side by side.

        Args:
            x: The bars' labels.
            y: Their heights.
            name, colour: As for `line`.
        """
        self._add([], y, name, type="bar", marker={"color": colour})
        self.data[-1]["x"] = [_as_text(str(label)) for label in x]
        self.layout["xaxis"]["type"] = "category"
        return self

    def row(self, label: str, values: Any, colour: str = NEUTRAL) -> Self:
        """Add a row below the last, with a dot for each value.

        Several values also get a tick at their mean, which on a log axis is geometric.

        Args:
            label: The row's name.
            values: Positions along x, such as an error for each seed.
            colour: As for `line`.
        """
        axis = self.layout["yaxis"]
        labels = axis["ticktext"] = [*axis.get("ticktext", []), _as_text(label)]
        rows = len(labels)
        axis |= {"tickvals": list(range(rows)), "range": [rows - 0.5, -0.5], "zeroline": False}
        self.layout["height"] = 70 + 28 * rows
        if len(values) > 1:
            tick = {"symbol": "line-ns", "size": 16, "line": {"color": colour, "width": 2}}
            mean = self._mean(np.asarray(values, float), "xaxis")
            self._add([mean], [rows - 1], "", mode="markers", marker=tick)
            self._explain("An upright tick is its row's mean.", "xaxis")
        return self.points(values, [rows - 1] * len(values), colour=colour)

    def level(self, y: float, name: str) -> Self:
        """Draw a horizontal line to compare against, such as chance.

        Args:
            y: Its height.
            name: Its label.
        """
        label = {"text": _as_text(name), "textposition": "end", "yanchor": "bottom"}
        shape = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y}
        shape |= {"line": {"color": NEUTRAL, "width": 1, "dash": "dot"}, "label": label}
        self.layout.setdefault("shapes", []).append(shape)
        return self

    def negligible(self, smallest: float) -> Self:
        """Shade the differences, along x, that are too small to matter."""
        upright = {"yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
        band = {"type": "rect", "x0": -smallest, "x1": smallest, "line": {"width": 0}}
        zero = {"type": "line", "x0": 0, "x1": 0, "line": {"color": NEUTRAL, "width": 1}}
        shapes = [upright | band | {"fillcolor": NEUTRAL, "opacity": 0.2}, upright | zero]
        self.layout.setdefault("shapes", []).extend(shapes)
        return self

    def heatmap(
        self,
        z: Any,
        name: str,
        *,
        x: Any = None,
        y: Any = None,
        span: Span | None = None,
        colours: str | list[tuple[float, str]] = "Viridis",
        text: Sequence[Sequence[str]] | None = None,
    ) -> Self:
        """Draw a matrix in colours.

        Args:
            z: The values, with a row for each y.
            name: The colour bar's label.
            x, y: The columns' and rows' positions or labels.
            span: The values at the two ends of the colour bar.
            colours: A plotly colour scale: its name, or pairs of a place and a colour.
            text: A word to write in each cell.
        """
        bar = {"title": {"text": _as_text(name), "side": "right"}, "thickness": 10}
        trace: dict[str, Any] = {"type": "heatmap", "z": _numbers(z, 3)}
        trace |= {"colorscale": colours, "colorbar": bar}
        trace |= {key: _inert(ticks) for key, ticks in (("x", x), ("y", y)) if ticks is not None}
        if text is not None:
            trace |= {"text": [_inert(row) for row in text], "texttemplate": "%{text}"}
            self.layout["height"] = 80 + 21 * len(text)
        trace |= {"zmin": span[0], "zmax": span[1]} if span else {}
        self.data.append(trace | {"hovertemplate": "%{x}, %{y}: %{z}<extra></extra>"})
        for key in "xy":
            self.layout[f"{key}axis"] |= {"showgrid": False, "zeroline": False}
            if any(isinstance(tick, str) for tick in trace.get(key, ())):
                self.layout[f"{key}axis"]["type"] = "category"
        return self

    @classmethod
    def picture(cls, title: str, pixels: Any) -> Self:
        """Make a chart of a grey image, with square pixels and no axes.

        Args:
            title: The heading.
            pixels: Values on any scale, (H, W). Larger is darker.
        """
        chart = cls(title, x="", y="").heatmap(pixels, "", colours="Greys")
        chart.data[0] |= {"showscale": False}
        return chart.without_axes()

    @classmethod
    def photograph(cls, title: str, image: Any) -> Self:
        """Make a chart of an image, stored as a PNG, which is far smaller than its numbers.

        Args:
            title: The heading.
            image: Pixels from 0 to 1, (1 or 3, H, W).
        """
        chart = cls(title, x="", y="")
        chart.data.append({"type": "image", "source": png_address(image), "hoverinfo": "skip"})
        return chart.without_axes()

    def without_axes(self) -> Self:
        """Hide the axes, make the pixels square and put the first row on top, as for an image."""
        self.layout["xaxis"] |= {"visible": False}
        self.layout["yaxis"] |= {"visible": False, "autorange": "reversed", "scaleanchor": "x"}
        return self

    def to_panel(self) -> dict[str, Any]:
        axes = {f"{a}axis": self._decade_ticks(a) | self.layout[f"{a}axis"] for a in "xy"}
        plot = {"data": self.data, "layout": self.layout | axes}
        return {"title": self.title, "plot": plot} | ({"key": self._key} if self._key else {})

    def _explain(self, mean: str, axis: str) -> None:
        logarithmic = self.layout[axis]["type"] == "log"
        geometric = ["On a logarithmic axis, a mean is geometric."] * logarithmic
        self._key = list(dict.fromkeys([*self._key, mean, *geometric]))

    def _mean(self, runs: np.ndarray, axis: str) -> np.ndarray:
        with np.errstate(all="ignore"):
            logarithmic = self.layout[axis]["type"] == "log"
            return np.exp(np.log(runs).mean(0)) if logarithmic else runs.mean(0)

    def _decade_ticks(self, name: str) -> dict[str, int]:
        """Over a wide range, label powers of ten only: plotly's 2s and 5s between are clutter."""
        axis = self.layout[f"{name}axis"]
        if axis["type"] != "log" or "tickvals" in axis:
            return {}
        values = [v for trace in self.data for v in trace[name] if v and v > 0]
        decades = np.ptp(axis.get("range") or np.log10(values or [1]))
        return {"dtick": math.ceil(decades / (4 if name == "x" else 7))} if decades >= 1.5 else {}

    def _add(self, x: Any, y: Any, name: str, **style: Any) -> Self:
        name = _as_text(name)
        trace = {"type": "scatter", "x": _numbers(x), "y": _numbers(y), "name": name}
        self.data.append(trace | {"showlegend": bool(name), "legendgroup": name} | style)
        return self


def _axis(title: str, logarithmic: bool, span: Span | None) -> dict[str, Any]:
    axis: dict[str, Any] = {"title": {"text": _as_text(title)}, "type": "linear"}
    if logarithmic:
        axis |= {"type": "log", "exponentformat": "power", "minorloglabels": "complete"}
    if span:
        axis["range"] = [math.log10(end) for end in span] if logarithmic else list(span)
    return axis


def _inert(labels: Any) -> list:
    return [_as_text(label) if isinstance(label, str) else label for label in labels]


def _numbers(values: Any, digits: int = 4) -> list:
    """Short JSON: as many digits as a plot can show, and null for what is not finite."""
    array = np.asarray(values.detach().cpu() if hasattr(values, "detach") else values, float)
    if array.ndim > 1:
        return [_numbers(row, digits) for row in array]
    return [float(f"{v:.{digits}g}") if math.isfinite(v) else None for v in array.tolist()]


def _as_text(label: str) -> str:
    """Plotly reads tags in labels, and knows no entity for a quote."""
    return html.escape(label, quote=False)
