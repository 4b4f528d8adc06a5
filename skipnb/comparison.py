"""Two arms, one 95% interval, and four ways to read it. The book's page on method explains it."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from skipnb.errors import OptionError
from skipnb.training import Config, Record, Records
from skipnb.training.storage.tables import settings_of

Arm = Mapping[int, float | None]  # a value for each seed; None where the run diverged


@dataclass(frozen=True, repr=False)
class Comparison:
    """a − b. Arms with the same seeds saw the same batches, so they are compared seed by seed.

    A seed on which either run diverged is left out and counted. If that is half of them or more,
    the survivors are too select to speak for their arm, and there is no interval.
    """

    a: Arm
    b: Arm
    smallest: float
    metric: str = ""
    names: tuple[str, str] = ("a", "b")

    @property
    def paired(self) -> bool:
        return self.a.keys() == self.b.keys()

    @property
    def diverged(self) -> tuple[int, int]:
        """How many runs of each arm."""
        return list(self.a.values()).count(None), list(self.b.values()).count(None)

    @cached_property
    def values(self) -> tuple[np.ndarray, np.ndarray]:
        """Those that are compared, in order of seed."""
        lost = {seed for arm in (self.a, self.b) for seed in arm if arm[seed] is None}
        lost = lost if self.paired else set()
        a, b = (
            np.array([arm[s] for s in sorted(arm.keys() - lost) if arm[s] is not None], float)
            for arm in (self.a, self.b)
        )
        return a, b

    @property
    def difference(self) -> float:
        a, b = self.values
        return float(a.mean() - b.mean()) if len(a) and len(b) else math.nan

    @cached_property
    def interval(self) -> tuple[float, float]:
        a, b = self.values
        if 2 * len(a) <= len(self.a) or 2 * len(b) <= len(self.b):
            return -math.inf, math.inf
        return interval(a - b) if self.paired else interval(a, -b)

    @property
    def verdict(self) -> str:
        low, high = self.interval
        if -self.smallest < low and high < self.smallest:
            return "negligible"
        return "larger" if low > 0 else "smaller" if high < 0 else "undecided"

    @property
    def divergences(self) -> str:
        """Such as "plain diverged in 1 of 5 runs"; empty if no run did."""
        (name_a, name_b), (in_a, in_b) = self.names, self.diverged
        if self.paired and in_a and all((self.a[s] is None) == (self.b[s] is None) for s in self.a):
            return f"{in_a} of {len(self.a)} seeds diverged on both sides"
        counts = (name_a, in_a, len(self.a)), (name_b, in_b, len(self.b))
        return "; ".join(f"{name} diverged in {k} of {n} runs" for name, k, n in counts if k)

    def __repr__(self) -> str:
        factor, unit, style = (100, " points", ".2f") if self.in_points else (1, "", ".3g")
        low, high, gap = (factor * x for x in (*self.interval, self.difference))
        bounds = f"95% interval {low:{style}} to {high:{style}}" if low > -math.inf else ""
        size = f"{gap:{style}}{unit} ({bounds or 'too few runs for an interval'})"
        what = f"{self.metric.replace('_', ' ')} of {self.names[0]} minus {self.names[1]}"
        text = f"{self.verdict.capitalize()}: the {what} is {size}."
        if math.isnan(gap):
            text = f"Undecided: no runs are left to give the {what}."
        return f"{text} Left out: {self.divergences}." if self.divergences else text

    @property
    def in_points(self) -> bool:
        return self.metric.endswith("error")

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        return self.figure()._repr_mimebundle_() | {"text/plain": repr(self)}

    def save(self, path: Path | str) -> None:
        """Write its figure to `path`, as SVG, PDF or PNG by the suffix."""
        self.figure().save(path)

    def figure(self) -> Any:
        """Every seed of both arms, beside the interval."""
        from skipnb.views.comparisons import comparison_figure  # brings in Jupyter and plotly

        return comparison_figure(self)


def compare(
    a: Records, b: Records, metric: str = "test_error", *, smallest: float = 0.01
) -> Comparison:
    """Is `metric` larger in `a` than in `b`? Each is one arm: runs that differ only in their seed.

    Args:
        a: One arm's records, such as `records.where(depth=20)`.
        b: The other's. If its seeds are the same, runs are compared in pairs.
        metric: "test_error", "train_error", "test_loss" or "train_loss".
        smallest: The least difference that would matter, in the metric's unit: for an error, 0.01
            is one point. Choose it before you look.
    """
    if not 0 <= smallest < math.inf:
        raise OptionError(f"smallest must be finite and not negative, not {smallest!r}.")
    if metric.endswith("error") and smallest >= 1:
        raise OptionError(f"Errors are fractions: for {smallest:g} points, give {smallest / 100}.")
    arms = [_by_seed(name, runs, metric) for name, runs in (("a", a), ("b", b))]
    if a[0].config.data.validation != b[0].config.data.validation:
        raise OptionError("One arm was scored on validation data that the other was not.")
    return Comparison(arms[0], arms[1], smallest, metric, _names(a[0].config, b[0].config))


def interval(*samples: np.ndarray) -> tuple[float, float]:
    """The 95% interval for the sum of independent samples' means: Student's, or of two, Welch's."""
    from scipy.special import stdtrit  # slow to import, and training has no need of it

    if min(map(len, samples)) < 2 or not all(np.isfinite(sample).all() for sample in samples):
        return -math.inf, math.inf
    mean = float(sum(sample.mean() for sample in samples))
    variances = np.array([sample.var(ddof=1) / len(sample) for sample in samples])
    if not variances.any():
        return mean, mean
    shares = variances / variances.sum()
    freedom = 1 / sum(share**2 / (len(s) - 1) for share, s in zip(shares, samples, strict=True))
    half = float(stdtrit(freedom, 0.975)) * math.sqrt(variances.sum())
    return mean - half, mean + half


def differences(configs: Sequence[Config]) -> list[str]:
    """The settings, other than the seed, that are not the same in all of these runs."""
    settings = [_settings(config) for config in configs]
    names = dict.fromkeys(name for own in settings for name in own)
    return [n for n in names if any(own.get(n) != settings[0].get(n) for own in settings)]


def _settings(config: Config) -> dict[str, Any]:
    earlier = {"start": config.start, "teacher": config.teacher}
    built_on = {name: run and _settings(run) for name, run in earlier.items()}
    return settings_of(config) | built_on


def _by_seed(name: str, runs: Sequence[Record], metric: str) -> Arm:
    if not isinstance(runs, Sequence) or not runs or not all(isinstance(r, Record) for r in runs):
        raise OptionError(f"{name} must be the records of one arm, such as records.where(depth=8).")
    if mixed := differences([run.config for run in runs]):
        raise OptionError(
            f"The runs of {name} differ in {', '.join(mixed)}, and an arm's may differ only in "
            f"their seed. Choose with .where({mixed[0]}=...), or tune first with training.Search."
        )
    if len({run.config.seed for run in runs}) < len(runs):
        raise OptionError(f"{name} holds a seed twice, and a repeated run is no new evidence.")
    scores = {run.config.seed: (run.score(metric), run.diverged) for run in runs}
    return {
        seed: None if diverged or not math.isfinite(score) else score
        for seed, (score, diverged) in scores.items()
    }


def _names(a: Config, b: Config) -> tuple[str, str]:
    """By the first two settings that tell them apart."""
    telling = [name for name in differences([a, b]) if name not in ("start", "teacher")]
    if "model" in telling:
        first, second = a.model, b.model
    else:
        first, second = (", ".join(f"{n}={_settings(c)[n]}" for n in telling[:2]) for c in (a, b))
    # A fingerprint is shown only where it tells two versions of one block apart.
    short = [re.sub("#[0-9a-f]{12}", "", name) for name in (first, second)]
    first, second = (first, second) if short[0] == short[1] else short
    return first or "a", second or "b"
