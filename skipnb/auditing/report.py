"""What an audit found: as data, as text, and as a figure and a table."""

import math
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from skipnb.columns import aligned

DEAD, DOMINATING, CLOSED = 1e-3, 10.0, 0.01
FLAGS = {
    "non-finite": "the branch puts out NaN or infinity; start from the first (07-branch-scale)",
    "closed gate": f"the branch's gate is under {CLOSED} on average (02-highway)",
    "dead": "the branch is negligible, or does not respond to its input (08-paths)",
    "dominating": f"the branch is over {DOMINATING:g} times its shortcut's size (07-branch-scale)",
}


@dataclass(frozen=True)
class Skip:
    """The manual's page on the audit defines the fields. None means that one does not apply."""

    name: str
    module: str
    kind: str
    projected: bool
    shortcut_size: float
    branch_size: float
    branch_gradient: float | None = None
    cosine: float | None = None
    gate: float | None = None
    carry: float | None = None
    branch_cut: float | None = None
    shortcut_cut: float | None = None

    @property
    def ratio(self) -> float | None:
        return self.branch_size / self.shortcut_size if self.shortcut_size else None

    @property
    def shortcut_gradient(self) -> float | None:
        return None if self.branch_gradient is None else 1 - self.branch_gradient

    @property
    def flags(self) -> tuple[str, ...]:
        """The keys of `FLAGS` that apply. A closed gate explains a dead branch, so replaces it."""
        if not math.isfinite(self.branch_size):
            return ("non-finite",)
        if self.gate is not None and self.gate < CLOSED:
            return ("closed gate",)
        small = any(v is not None and v < DEAD for v in (self.ratio, self.branch_gradient))
        return ("dead",) * small + ("dominating",) * ((self.ratio or 0) > DOMINATING)


@dataclass(frozen=True, repr=False)
class Report:
    model: str
    training: bool
    skips: tuple[Skip, ...]
    metric: float | None = None  # of the intact model, if one was given

    def to_dict(self) -> dict[str, Any]:
        """Plain data, fit for JSON: a number that is not finite becomes None."""

        def plain(value: Any) -> Any:
            return None if isinstance(value, float) and not math.isfinite(value) else value

        def fields(skip: Skip) -> dict[str, Any]:
            derived = {"ratio": skip.ratio, "shortcut_gradient": skip.shortcut_gradient}
            everything = asdict(skip) | derived | {"flags": list(skip.flags)}
            return {name: plain(value) for name, value in everything.items()}

        about = {"format": 1, "model": self.model, "training": self.training}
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
            return f"{mode}: no skip connections in this forward pass."
        kinds = ", ".join(f"{n} {kind}" for kind, n in Counter(s.kind for s in self.skips).items())
        flagged = sum(bool(skip.flags) for skip in self.skips)
        headline = f"{mode}: {len(self.skips)} skip{'s' * (len(self.skips) > 1)} ({kinds}), "
        metric = "" if self.metric is None else f" The intact model's metric is {self.metric:.4g}."
        return f"{headline}{flagged or 'none'} flagged.{metric}"

    def _findings(self) -> list[str]:
        findings = []
        for flag, meaning in FLAGS.items():
            if names := [skip.name for skip in self.skips if flag in skip.flags]:
                more = f" and {len(names) - 3} more" if len(names) > 3 else ""
                findings.append(f"{flag.capitalize()}, at {', '.join(names[:3])}{more}: {meaning}.")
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
        }
        used = {
            k: v for k, v in columns.items() if any(getattr(s, v) is not None for s in self.skips)
        }
        return [
            {
                "#": str(number),
                "skip": skip.name,
                "kind": skip.kind + ", projected" * skip.projected,
            }
            | {title: _short(getattr(skip, name)) for title, name in used.items()}
            | {"flags": ", ".join(skip.flags)}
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
                drawn.line(
                    range(1, len(values) + 1), values, label, colour, marker=marker, dash=dash
                )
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
        if self.skips[0].branch_cut is not None:
            y = "Relative change in the output" if self.metric is None else "Change in the metric"
            cuts = {"branch cut": "branch_cut", "shortcut cut": "shortcut_cut"}
            charts.append(chart("Cuts", y, cuts))
        return charts


def _short(value: float | None) -> str:
    return "" if value is None else f"{value:.3g}"
