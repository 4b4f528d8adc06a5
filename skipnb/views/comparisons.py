"""The comparisons that several chapters draw: of two arms, of errors, and of costs."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from IPython.display import HTML
from torch import nn

from skipnb.probes import count_macs, count_parameters
from skipnb.views.charts import Chart
from skipnb.views.explorer import Explorer, figure
from skipnb.views.tables import table
from skipnb.views.theme import NEUTRAL

_SPLITS = {"On the training images": "train_error", "On the test images": "test_error"}


def comparison_figure(comparison: Any) -> Explorer:
    """Of what `skipnb.compare` gives."""
    factor = 100 if comparison.in_points else 1
    metric = comparison.metric.replace("_", " ").capitalize() or "Value"
    runs = Chart("Every run", x=f"{metric} (%)" if comparison.in_points else metric, y="")
    for name, arm in zip(comparison.names, (comparison.a, comparison.b), strict=True):
        if values := [factor * value for value in arm.values() if value is not None]:
            runs.row(name, values)
    runs.layout["height"] = 150
    if math.isnan(comparison.difference):
        return figure(repr(comparison), *([runs] if runs.data else []))

    label = "First minus second" + " (points)" * comparison.in_points
    gap = Chart("The difference", x=label, y="").negligible(factor * comparison.smallest)
    a, b = comparison.values
    gap.row("", factor * (a - b) if comparison.paired else [factor * comparison.difference])
    gap.line([factor * end for end in comparison.interval], [0.4, 0.4], colour=NEUTRAL, width=6)
    gap.points([factor * end for end in comparison.interval], [0.4, 0.4], marker="line-ns-open")
    gap.layout |= {"height": 150, "yaxis": gap.layout["yaxis"] | {"range": [0.8, -0.5]}}
    dots = "a dot is one seed's difference, " if comparison.paired else ""
    caption = f"In the second panel, {dots}the bar is the 95% interval, and any difference inside "
    caption += "the grey band is too small to matter."
    return figure(repr(comparison), runs, gap, caption=caption)


def error_rows(rows: Mapping[str, tuple[Any, str]], **axes: Any) -> list[Chart]:
    """Two charts, of training and of test errors, with a row for each arm and a dot a seed.

    Args:
        rows: Maps an arm's label to its `Records` and its colour.
        **axes: Options of `Chart`, such as `x_range`.
    """
    charts = [Chart(title, x="Error (%)", y="", **axes) for title in _SPLITS]
    for chart, metric in zip(charts, _SPLITS.values(), strict=True):
        for label, (runs, colour) in rows.items():
            chart.row(label, 100 * runs.final(metric), colour)
    return charts


def error_curves(lines: Mapping[str, tuple], **axes: Any) -> list[Chart]:
    """Two charts, of training and of test errors by epoch, with a line for each arm.

    Args:
        lines: Maps an arm's label to its runs, its colour and, if wanted, a dash such as "dot".
            The runs are `Records`, whose range is shaded, or the curves that `fit` returns.
        **axes: Options of `Chart`, such as `y_range`.
    """
    charts = [Chart(title, x="Epoch", y="Error (%)", **axes) for title in _SPLITS]
    for chart, metric in zip(charts, _SPLITS.values(), strict=True):
        longest = 0
        for label, (runs, colour, *dash) in lines.items():
            errors = np.array([runs[metric]]) if isinstance(runs, Mapping) else runs.curves(metric)
            epochs = errors.shape[1]
            marker = "circle" if epochs < 7 else None
            style = {"dash": dash[0] if dash else "solid", "marker": marker}
            chart.seeds(range(1, epochs + 1), 100 * errors, label, colour, **style)
            longest = max(longest, epochs)
        chart.layout["xaxis"]["dtick"] = 1 if longest < 7 else None
        chart.layout["yaxis"]["rangemode"] = "tozero"
    return charts


def cost_table(networks: Mapping[str, tuple[nn.Module, int]], *, caption: str = "") -> HTML:
    """Show a table of networks' parameters and multiply-adds.

    Args:
        networks: Maps a name to a network, and the side of the colour images that it takes.
        caption: The text below it.
    """
    rows = []
    for name, (network, side) in networks.items():
        size, work = count_parameters(network), count_macs(network, (1, 3, side, side))
        counts = {"Parameters": f"{size:,}", "Multiply-adds": f"{work:,}"}
        rows.append({"Network": name, **counts, "Uses of a weight": f"{work / size:.0f}"})
    return table(rows, caption=caption)
