"""What an audit found: as data, as text, and as a figure and a table."""

import math
from collections import Counter
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from typing import Any

from torch import nn

from skipnb.auditing.borrowing import require_traceable
from skipnb.auditing.cutting import SIDES, cutting
from skipnb.auditing.skips import FLAGS, Choice, Skip, chosen
from skipnb.columns import aligned
from skipnb.errors import require_choice


@dataclass(frozen=True, repr=False)
class Report:
    model: str
    training: bool
    skips: tuple[Skip, ...]
    metric: float | None = None  # of the intact model, if one was given
    batches: int = 1
    unread: tuple[str, ...] = ()  # calls that may hide a skip

    def find(self, skips: Choice) -> tuple[Skip, ...]:
        """By name, enclosing module, pattern such as "*.mlp", or index; or a list of those."""
        return tuple(self.skips[index] for index in chosen(self.skips, skips))

    def cut(self, model: nn.Module, skips: Choice, side: str = "branch") -> AbstractContextManager:
        """For as long as a `with` block lasts, `model` runs with one side of `skips` at zero."""
        require_traceable(model)
        require_choice("side", side, SIDES)
        modules = [skip.module for skip in self.skips]
        indices = chosen(self.skips, skips)
        return cutting(
            model, {(modules[i], modules[: i + 1].count(modules[i]), side) for i in indices}
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain data, fit for JSON: a number that is not finite becomes None."""

        def plain(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: list(map(plain, ends)) for name, ends in value.items()}
            return None if isinstance(value, float) and not math.isfinite(value) else value

        def fields(skip: Skip) -> dict[str, Any]:
            derived = {"ratio": skip.ratio, "shortcut_gradient": skip.shortcut_gradient}
            everything = asdict(skip) | derived | {"flags": list(skip.flags)}
            return {name: plain(value) for name, value in everything.items()}

        about = {"format": 1, "model": self.model, "training": self.training}
        about |= {"batches": self.batches, "unread": list(self.unread)}
        return about | {"metric": plain(self.metric), "skips": list(map(fields, self.skips))}

    def __repr__(self) -> str:
        grid = [aligned(self.rows(), str.ljust)] if self.skips else []
        return "\n".join([self._headline(), *grid, *self._findings()])

    def _ipython_display_(self) -> None:
        from IPython.core.getipython import get_ipython
        from IPython.display import display

        from skipnb.views import figure, table

        if not self.skips or not hasattr(get_ipython(), "kernel"):
            print(self)
            return
        caption = " ".join([self._headline(), *self._findings()])
        display(figure(*self.charts(), caption=caption), table(self.rows()))

    def _headline(self) -> str:
        mode = f"{self.model}, in {'training' if self.training else 'evaluation'} mode"
        if not self.skips:
            found = "no skip that the audit can read" if self.unread else "no skip connections"
            return f"{mode}: {found} in this forward pass."
        kinds = ", ".join(f"{n} {kind}" for kind, n in Counter(s.kind for s in self.skips).items())
        flagged = sum(bool(skip.flags) for skip in self.skips)
        headline = f"{mode}: {len(self.skips)} skip{'s' * (len(self.skips) > 1)} ({kinds}), "
        metric = "" if self.metric is None else f" The intact model's metric is {self.metric:.4g}."
        means = f" Means of {self.batches} batches, ± half their range." * (self.batches > 1)
        medians = " Sizes, cosines and gradients are the median token's."
        medians *= any(skip.token_ratio is not None for skip in self.skips)
        return f"{headline}{flagged or 'none'} flagged.{metric}{medians}{means}"

    def _findings(self) -> list[str]:
        findings = []
        for flag, meaning in FLAGS.items():
            if names := [skip.name for skip in self.skips if flag in skip.flags]:
                more = f" and {len(names) - 3} more" if len(names) > 3 else ""
                findings.append(f"{flag.capitalize()}, at {', '.join(names[:3])}{more}: {meaning}.")
        if self.unread:
            calls = "; ".join(self.unread[:3]) + "; and more" * (len(self.unread) > 3)
            findings.append(
                f"Skips may be hidden in: {calls}. Write them as plain sums to see them."
            )
        return findings

    def rows(self) -> list[dict[str, str]]:
        columns = {
            "size ratio": "ratio",
            "cosine": "cosine",
            "branch gradient": "branch_gradient",
            "gate": "gate",
            "carry": "carry",
            "branch cut": "branch_cut",
            "shortcut cut": "shortcut_cut",
            "massive": "massive",
        }
        used = {
            k: v for k, v in columns.items() if any(getattr(s, v) is not None for s in self.skips)
        }
        return [
            {
                "#": str(number),
                "skip": skip.name,
                "flags": ", ".join(skip.flags),
                "kind": skip.kind + ", projected" * skip.projected,
            }
            | {title: _short(skip, name) for title, name in used.items()}
            for number, skip in enumerate(self.skips, 1)
        ]

    def charts(self) -> list[Any]:
        """The figure's panels: sizes, gradients, and any gates and cuts."""
        from skipnb.views import Chart, theme

        def chart(title: str, y: str, lines: dict[str, str], **options: Any) -> Chart:
            drawn = Chart(title, x="Skip, in order of merging", y=y, **options)
            drawn.layout["xaxis"]["dtick"] = math.ceil(len(self.skips) / 9)
            styles = ((theme.NEUTRAL, "circle", "solid"), (theme.RESIDUAL, "square", "dot"))
            for (label, name), (colour, marker, dash) in zip(lines.items(), styles, strict=False):
                values = [math.nan if (v := getattr(s, name)) is None else v for s in self.skips]
                ends = [s.spread.get(name, (v, v)) for s, v in zip(self.skips, values, strict=True)]
                places = range(1, len(values) + 1)
                if self.batches > 1:
                    drawn.band(places, *zip(*ends, strict=True), name=label, colour=colour)
                if not all(map(math.isnan, values)):
                    drawn.line(places, values, label, colour, marker=marker, dash=dash)
            return drawn

        sizes = {"branch": "branch_size", "shortcut": "shortcut_size"}
        shares = {"branch": "branch_gradient", "shortcut": "shortcut_gradient"}
        found = [getattr(skip, name) for skip in self.skips for name in sizes.values()]
        decades = [math.log10(size) for size in found if 0 < size < math.inf] or [0]
        span = 10 ** math.floor(min(decades) - 0.5), 10 ** math.ceil(max(decades) + 0.5)
        charts = [
            chart("Forward", "Root mean square", sizes, log="y", y_range=span),
            chart("Backward", "Share of the gradient", shares, y_range=(-0.03, 1.03)),
        ]
        if any(skip.gate is not None for skip in self.skips):
            charts.append(chart("Gates", "Mean opening", {"branch": "gate"}, y_range=(-0.03, 1.03)))
        cuts = {"branch cut": "branch_cut", "shortcut cut": "shortcut_cut"}
        if any(getattr(skip, name) is not None for skip in self.skips for name in cuts.values()):
            y = "Relative change in the output" if self.metric is None else "Change in the metric"
            charts.append(chart("Cuts", y, cuts))
        return charts


def _short(skip: Skip, name: str) -> str:
    if (value := getattr(skip, name)) is None:
        return ""
    low, high = skip.spread.get(name, (value, value))
    return f"{value:.3g} ± {(high - low) / 2:.2g}" if skip.spread else f"{value:.3g}"
