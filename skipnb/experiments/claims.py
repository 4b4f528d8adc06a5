"""A claim is a statement, the paper's evidence, and a comparison that our records decide."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skipnb.comparison import Arm, Comparison, differences
from skipnb.errors import OptionError, require_choice
from skipnb.experiments.experiment import Experiment
from skipnb.files import BOOK_RECORDS
from skipnb.training import Record, Records

Quantity = Callable[..., float]  # from the records of one seed; then those of a claim's `given`
VERDICTS = ("holds", "reversed", "negligible", "inconclusive", "not testable", "not run")
_SMALLEST = {"error": 1.0, "ratio": 1.02}
_READINGS = {"larger": "holds", "smaller": "reversed", "undecided": "inconclusive"}


class Diverged(Exception):
    """The run that a quantity reads has diverged."""


@dataclass(frozen=True)
class Precondition:
    """What must be true of the records, or the experiment could not have shown the effect.

    Args:
        statement: The condition in words, for the ledger.
        met: Takes the experiment's `Records`. If it returns False, the claim is "not testable".
    """

    statement: str
    met: Callable[[Records], bool]


@dataclass(frozen=True, kw_only=True)
class Claim:
    """Says that `larger` exceeds `smaller` by more than `margin`, on average over seeds.

    Args:
        id: Its name in the ledger.
        experiment: The `Experiment` whose records decide it.
        statement: The claim in words.
        paper: The paper's own evidence, in words.
        larger: A label, and a function from the `Records` of one seed to a number.
        smaller: The same, for the quantity that should be smaller.
        unit: "error" (a fraction, compared in points) or "ratio" (positive, compared in powers of
            ten).
        margin: In points or powers of ten. A negative one claims that `larger` is not smaller by
            more than that.
        smallest: Without a margin, a difference surely below this is negligible. By default one
            point, or for a ratio a factor of 1.02.
        precondition: A `Precondition` that the records must meet.
        kind: "replication" of a paper's claim, or a "question" of our own.
        scales: The scales whose grids hold its arms.
        given: Another experiment, whose records both functions get as a second argument.
        note: What might explain the book's own result, written after the runs.
    """

    id: str
    experiment: Experiment
    statement: str
    paper: str
    larger: tuple[str, Quantity]
    smaller: tuple[str, Quantity]
    unit: str = "error"
    margin: float = 0.0
    smallest: float | None = None
    precondition: Precondition | None = None
    kind: str = "replication"
    scales: tuple[str, ...] = ("laptop", "reference", "paper")
    given: Experiment | None = None
    note: str = ""

    def __post_init__(self) -> None:
        require_choice("unit", self.unit, _SMALLEST)
        require_choice("kind", self.kind, ("replication", "question"))
        if self.smallest is not None and not self.smallest >= (self.unit == "ratio"):
            raise OptionError("smallest is a number of points, or for a ratio a factor above 1.")

    def judge(self, root: Path | str = BOOK_RECORDS) -> dict[str, Any]:
        """Decide the claim from stored records. It never trains.

        Args:
            root: A results folder. By default, the book's own records.

        Returns:
            Its line of the ledger, as a dictionary. The "verdict" is "holds", "reversed",
            "negligible", "inconclusive", "not testable" or "not run". The "interval", if there is
            one, has the "difference" and its "low" and "high" ends, in points or powers of ten.
        """
        scale = self.experiment.evidence_scale(root, self.scales)
        given_scale = self.given and self.given.evidence_scale(root, self.scales)
        if not scale or (self.given and not given_scale):
            return self._line()
        records = self.experiment.recorded(scale, root=root)
        given = [self.given.recorded(given_scale, root=root)] if self.given and given_scale else []
        sample = {"seeds": len(records.values("seed")), "scale": scale}
        return self._line() | sample | self._found(root, records, *given)

    def _line(self) -> dict[str, Any]:
        """As it stands before any run."""
        line: dict[str, Any] = {"id": self.id, "chapter": self.experiment.chapter}
        line |= {"kind": self.kind, "statement": self.statement, "paper": self.paper}
        line |= {"precondition": self.precondition and self.precondition.statement}
        return line | {
            "ours": None,
            "seeds": 0,
            "scale": None,
            "verdict": "not run",
            "interval": None,
        }

    def _found(self, root: Path | str, records: Any, *given: Records) -> dict[str, Any]:
        ours, verdict = self.compare(records, *given)
        if self.note and Path(root) == BOOK_RECORDS:
            ours += f". {self.note}"
        interval = None if verdict == "not testable" else self._interval(records, *given)
        return {"ours": ours, "verdict": verdict, "interval": interval}

    def _interval(self, records: Records, *given: Records) -> dict[str, Any] | None:
        comparison = self.comparison(records, *given)
        low, high = comparison.interval
        numbers = {"difference": comparison.difference, "low": low, "high": high}
        numbers |= {"smallest": comparison.smallest, "margin": self.margin}
        rounded = {name: float(f"{number:.4g}") for name, number in numbers.items()}
        return rounded | {"unit": self.unit} if math.isfinite(low) else None

    def compare(self, records: Records, *given: Records) -> tuple[str, str]:
        """What we measured, in words, and the verdict."""
        if self.precondition and not self.precondition.met(records):
            return "the precondition fails, so these runs could not show it", "not testable"
        comparison = self.comparison(records, *given)
        if not all(np.isfinite(values).all() for values in comparison.values):
            return "some runs give no finite value to compare", "not testable"
        low, high = comparison.interval
        if self.margin:
            verdict = "holds" if low > self.margin else "inconclusive"
            return self._words(comparison), "reversed" if high < self.margin else verdict
        return self._words(comparison), _READINGS.get(comparison.verdict, comparison.verdict)

    def comparison(self, records: Records, *given: Records) -> Comparison:
        """Of the two quantities by seed, in points or in powers of ten."""
        by_seed = self._samples(records)
        scaled: Callable = (lambda x: 100 * x) if self.unit == "error" else np.log10

        def value(quantity: Quantity, runs: Records) -> float | None:
            try:
                with np.errstate(all="ignore"):
                    return float(scaled(quantity(runs, *given)))
            except Diverged:
                return None

        def arm(quantity: Quantity) -> Arm:
            return {seed: value(quantity, runs) for seed, runs in by_seed.items()}

        (name_a, of_a), (name_b, of_b) = self.larger, self.smaller
        smallest = _SMALLEST[self.unit] if self.smallest is None else self.smallest
        smallest = smallest if self.unit == "error" else math.log10(smallest)
        return Comparison(arm(of_a), arm(of_b), smallest, names=(name_a, name_b))

    def _samples(self, records: Records) -> dict[int, Any]:
        return {seed: records.where(seed=seed) for seed in records.values("seed")}

    def _words(self, comparison: Comparison) -> str:
        (a, b), (name_a, name_b) = comparison.values, comparison.names
        if not len(a):
            return comparison.divergences
        gap, (low, high) = comparison.difference, comparison.interval
        if self.unit == "error":
            ours = (
                f"{name_a} {a.mean():.1f}%, {name_b} {b.mean():.1f}%; difference {gap:.1f} points"
            )
            bounds = f"{low:.1f} to {high:.1f}"
        else:
            ours = f"{name_a} {_power(a.mean())}, {name_b} {_power(b.mean())}; ratio {_power(gap)}"
            bounds = f"{_power(low)} to {_power(high)}"
        ours += f" (95% interval {bounds})" if math.isfinite(low) else " (too few for an interval)"
        return f"{ours}. Left out: {comparison.divergences}" if comparison.divergences else ours


def one(runs: Records, *, search: tuple[str, ...] = (), **settings: Any) -> Record:
    """The one run with these settings, or the best fitted of those that differ only in `search`."""
    found = runs.where(**settings)
    mixed = differences([run.config for run in found])
    if unsaid := [name for name in mixed if name not in search]:
        raise OptionError(
            f"The runs with {settings} differ in {', '.join(unsaid)}. Give those settings, or name "
            "them in `search`."
        )
    (run,) = found.best()
    if run.diverged:
        raise Diverged
    return run


def final(metric: str, **settings: Any) -> Quantity:
    """The metric of the run that `one` finds."""
    return lambda runs: one(runs, **settings).score(metric)


def error_or_failure(metric: str, **settings: Any) -> Quantity:
    """For a claim about whether a network trains at all: a diverged run gets everything wrong."""

    def error(runs: Records) -> float:
        try:
            return one(runs, **settings).score(metric)
        except Diverged:
            return 1.0

    return error


def trained(name: str, **arm: Any) -> Precondition:
    """That a baseline learned its task of ten classes. Of a search, each seed's best run counts."""
    return Precondition(
        f"{name} trained: its training error is under 45%, half that of guessing",
        lambda runs: runs.where(**arm).best().final("train_error").mean() < 0.45,
    )


def _power(exponent: float) -> str:
    value = float(f"{10**exponent:.3g}")
    return f"{value:,.0f}" if 1000 <= value < 1e7 else f"{value:.3g}"
