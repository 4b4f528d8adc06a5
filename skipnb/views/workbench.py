"""Train, Stop and Clear buttons for an explorer. The chapter supplies the training."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import ipywidgets

from skipnb.views.charts import Chart

Report = Callable[[list[float]], bool]
# No architecture has these. Each run also wears its number, for those who cannot tell them apart.
RUN_COLOURS = (
    "#8E5BD9",
    "#8C6D31",
    "#C2185B",
    "#607D8B",
    "#8A8A1F",
    "#4F5BD5",
    "#E020C0",
    "#B04A3A",
)


@dataclass
class LiveRun:
    number: int
    state: dict[str, Any]
    curve: list[float] = field(default_factory=list)
    status: str = "training"  # then "finished", "stopped" or "failed"


class Workbench:
    """Train, Stop and Clear buttons for an `Explorer`.

    Its `.runs` holds the reader's runs for `draw` to show. Each has a `number`, the controls'
    `state`, a `curve` and a `status`.

    Args:
        train: Called in a thread as `train(run, report)`. It passes its curve so far to `report`,
            and should return when `report` answers False.
        in_browser: For the site, which has no Python. Takes the controls' values by name, and
            returns the `Settings` of the playground's trainer, with a "label" and the "epochs".
    """

    def __init__(
        self,
        train: Callable[[LiveRun, Report], object],
        *,
        in_browser: Callable[..., dict[str, Any]] | None = None,
    ) -> None:
        self.train, self.in_browser = train, in_browser
        self.runs: list[LiveRun] = []
        self._started = 0

    def add_to(self, chart: Chart, describe: Callable[..., str]) -> Chart:
        """Draw the reader's runs, each with its own colour and number. The newest is the boldest.

        Args:
            chart: One whose x axis counts epochs from 1.
            describe: Takes the controls' values by name, and returns a label for the legend.
        """
        runs, badges = [run for run in self.runs if run.curve], []
        for run in runs:
            curve, colour = run.curve, RUN_COLOURS[(run.number - 1) % len(RUN_COLOURS)]
            label, width = f"{run.number}: {describe(**run.state)}", 4 if run is runs[-1] else 1.2
            chart.line(range(1, len(curve) + 1), curve, label, colour, width=width)
            chart.data[-1]["legendrank"] = 1000 - run.number  # plotly's default is 1000
            # Repeats lie on top of one another, so each wears its number at another epoch.
            at, group = (run.number - 1) % len(curve), chart.data[-1]["legendgroup"]
            badge = chart.points([at + 1], [curve[at]]).data.pop()
            badge |= {"mode": "markers+text", "text": [str(run.number)], "legendgroup": group}
            badge |= {"marker": {"color": colour, "size": 17}, "textfont": {"color": "white"}}
            badges.append(badge)
        chart.data += badges
        return chart

    def widget(
        self, state: Callable[[], dict[str, Any]], redraw: Callable[[], None]
    ) -> ipywidgets.Widget:
        start = ipywidgets.Button(description="Train", icon="play", button_style="primary")
        stop = ipywidgets.Button(description="Stop", icon="stop", disabled=True)
        clear = ipywidgets.Button(description="Clear my runs")
        status = ipywidgets.Label("Press Train to run this configuration on your machine.")
        stopping = threading.Event()

        def show(message: str, *, busy: bool) -> None:
            status.value = message
            start.disabled = clear.disabled = busy
            stop.disabled = not busy

        def work(run: LiveRun) -> None:
            def report(curve: list[float]) -> bool:
                run.curve = list(curve)
                status.value = f"Run {run.number}: epoch {len(curve)}"
                redraw()
                if stopping.is_set():
                    run.status = "stopped"
                return run.status == "training"

            try:
                self.train(run, report)
                run.status = "finished" if run.status == "training" else run.status
                message = f"Run {run.number} {run.status} after epoch {len(run.curve)}."
            except Exception as error:  # in a thread, nobody would see a traceback
                run.status, message = "failed", f"Run {run.number} failed: {error}"
            show(message, busy=False)
            redraw()

        def begin(_: Any) -> None:
            if start.disabled:  # a double click arrives before the browser greys the button
                return
            self._started += 1
            run = LiveRun(self._started, state())
            self.runs.append(run)
            stopping.clear()
            show(f"Run {run.number}: starting", busy=True)
            threading.Thread(target=work, args=(run,), daemon=True).start()

        def forget(_: Any) -> None:
            self.runs.clear()
            show("Cleared.", busy=False)
            redraw()

        start.on_click(begin)
        stop.on_click(lambda _: stopping.set())
        clear.on_click(forget)
        return ipywidgets.Box([start, stop, clear, status]).add_class("skipnb-controls")
