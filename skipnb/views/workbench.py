"""Train, Stop and Clear buttons for an explorer. The chapter supplies the training."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import ipywidgets

Report = Callable[[list[float]], bool]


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
    """

    def __init__(self, train: Callable[[LiveRun, Report], object]) -> None:
        self.train = train
        self.runs: list[LiveRun] = []
        self._started = 0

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
