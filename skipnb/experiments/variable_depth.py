"""Chapter 9: linearisation by the paper's protocol: the penalty alone decides the depth."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from skipnb.datasets import Data
from skipnb.experiments.claims import Claim, Precondition, Quantity
from skipnb.experiments.degradation import REFERENCE_RECIPE
from skipnb.experiments.depth import CHAPTER, PAPERS_RESULT, final_napl
from skipnb.experiments.experiment import Experiment
from skipnb.training import Config, Recipe, Record, Records

_CIFAR = Data("cifar10", size=16)
_RECIPE = Recipe(epochs=5, lr=0.05, nesterov=True, schedule="one-cycle", augment=True)
_TRIED = {
    "channel": (0.0003, 0.001, 0.003, 0.0045, 0.0065, 0.01),
    "layer": (0.01, 0.03, 0.1, 0.3, 0.6),
}
# Of those tried, these ranges leave an NAPL of 1 to 8. At 0.6, no layer is left nonlinear.
_CHOSEN = {"channel": (0.0045, 0.0055, 0.0065, 0.01), "layer": (0.1, 0.2, 0.3, 0.4)}


def _runs(data: Data, seed: int, penalties: Mapping[str, tuple[float, ...]]) -> list[Config]:
    """All from one trained plain network."""
    options = {"depth": 20, "shortcut": "none", "width": 32}
    start = Config("cifar_resnet", options, data, REFERENCE_RECIPE, seed=seed)
    run = Config("linearised_resnet", options, data, _RECIPE, seed=seed, start=start)
    run = replace(run, measure=("slopes", "weighted-depth", "start"))
    return [
        replace(run, options=options | {"by": by}, recipe=replace(_RECIPE, penalty=penalty))
        for by in penalties
        for penalty in penalties[by]
    ]


PENALTIES = Experiment(
    name="linearisation-penalties",
    chapter=CHAPTER,
    question="At width 32 and on all the data, what depth does each penalty leave?",
    grid=lambda _: _runs(replace(_CIFAR, validation=5000), 1000, _TRIED),
    cost={"reference": "45 min"},
    arms=("by", "penalty"),
    book_scale="reference",
)
VARIABLE_DEPTH = replace(
    PENALTIES,
    name="variable-depth",
    question="Where depth matters, do paths of many depths beat paths of one?",
    grid=lambda _: [run for seed in range(5) for run in _runs(_CIFAR, seed, _CHOSEN)],
    cost={"reference": "3 hours"},
)
EXPERIMENTS = (PENALTIES, VARIABLE_DEPTH)


def weighted_depth(run: Record) -> float:
    """The NAPL at the end of training, with each unit counted as |1 − slope|."""
    return run.measured["weighted-depth"]["depth"]


def error_at(
    runs: Records, depth_of: Callable[[Record], float], depth: float, metric: str = "test_error"
) -> float:
    """Read off the line through these runs, on a logarithmic axis of depth. NaN beyond its ends."""
    usable = [run for run in runs if not run.diverged and depth_of(run) > 0]
    if not (depths := sorted({*map(depth_of, usable)})):
        return math.nan
    errors = [np.mean([r.score(metric) for r in usable if depth_of(r) == d]) for d in depths]
    return float(np.interp(np.log(depth), np.log(depths), errors, math.nan, math.nan))


def _at(by: str, depth_of: Callable[[Record], float], depth: float) -> tuple[str, Quantity]:
    return f"by {by}", lambda runs: error_at(runs.where(by=by), depth_of, depth)


def _depth_matters(runs: Records) -> bool:
    shallowest = runs.where(by="channel", penalty=max(_CHOSEN["channel"]))
    full = np.mean([run.measured["start"]["test_error"] for run in shallowest])
    return bool(shallowest.final("test_error").mean() - full > 0.1)


_DEPTH_MATTERS = Precondition(
    "Depth matters here: under the penalty that leaves an NAPL of about 1, the test error is ten "
    "points above the full network's",
    _depth_matters,
)
CLAIMS = (
    Claim(
        id="variable-depth-wins-at-width-32",
        experiment=VARIABLE_DEPTH,
        statement="On all of CIFAR-10, at an NAPL of 4, a network linearised by channel has a "
        "lower test error than one linearised by layer.",
        paper=PAPERS_RESULT,
        larger=_at("layer", final_napl, 4),
        smaller=_at("channel", final_napl, 4),
        precondition=_DEPTH_MATTERS,
    ),
    Claim(
        id="variable-depth-wins-by-weighted-depth",
        kind="question",
        experiment=VARIABLE_DEPTH,
        statement="At a weighted depth of 2, a network linearised by channel has a lower test "
        "error than one linearised by layer.",
        paper="Not tested, as far as we know: the weighted depth is our own measure.",
        larger=_at("layer", weighted_depth, 2),
        smaller=_at("channel", weighted_depth, 2),
        precondition=_DEPTH_MATTERS,
    ),
)
