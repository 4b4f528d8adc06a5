"""An explorer's controls. Each has a few fixed values, so the site can hold every state."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import ipywidgets

from skipnb.errors import OptionError, require_choice


class Control:
    """What `Slider` and `Choice` share. `Slider` describes the arguments."""

    kind: str

    def __init__(
        self,
        label: str,
        options: Iterable[Any] | Mapping[str, Any],
        value: Any = None,
        *,
        applies: Callable[[dict[str, Any]], bool] = lambda state: True,
    ) -> None:
        if not isinstance(options, Mapping):
            options = {_label(option): option for option in options}
        if not options:
            raise OptionError(f"The control {label!r} needs at least one option.")
        self.label, self.applies = label, applies
        self.labels, self.values = list(options), list(options.values())
        if value is not None:
            require_choice(label, value, self.values)
        self.start = 0 if value is None else self.values.index(value)

    def widget(self) -> ipywidgets.Widget:
        raise NotImplementedError

    def _shared(self) -> dict[str, Any]:
        return {"options": self.labels, "index": self.start, "description": self.label}


class Slider(Control):
    """An explorer's control for values that have an order.

    Args:
        label: The text beside it.
        options: The values, or a mapping from labels to values.
        value: The one shown at the start; by default the first.
        applies: Takes a dictionary of all the controls' values. While it returns False, this
            control is greyed out.
    """

    kind = "slider"

    def widget(self) -> ipywidgets.Widget:
        return ipywidgets.SelectionSlider(**self._shared(), style={"description_width": "initial"})


class Choice(Control):
    """An explorer's control for alternatives: a row of buttons.

    Args:
        label, options, value, applies: As for `Slider`.
    """

    kind = "choice"

    def widget(self) -> ipywidgets.Widget:
        return ipywidgets.ToggleButtons(**self._shared(), style={"button_width": "auto"})


def _label(value: Any) -> str:
    return value if isinstance(value, str) else str(value).replace("-", "−")
