"""Chapter 7: how strongly a trained network's layers respond."""

from dataclasses import replace
from itertools import product
from statistics import fmean

import numpy as np

from skipnb.experiments.claims import Claim, Precondition, Quantity, one
from skipnb.experiments.degradation import live_size, reference_size
from skipnb.experiments.experiment import Experiment
from skipnb.training import Config


def _grid(scale: str) -> list[Config]:
    """Chapter 1's reference runs, which are not trained again."""
    if scale == "live":
        runs = [live_size(8, shortcut, epochs=1) for shortcut in ("none", "A")]
    else:
        runs = [reference_size(*run) for run in product((20, 56), ("none", "A"), range(5))]
    return [replace(run, measure=("responses",), keep_weights=False) for run in runs]


RESPONSES = Experiment(
    name="responses",
    chapter="07-branch-scale",
    question="Does training make a residual network's branches small?",
    grid=_grid,
    cost={"live": "5 s", "reference": "4 hours"},
    arms=("shortcut", "depth"),
    book_scale="reference",
)
EXPERIMENTS = (RESPONSES,)


def _response(depth: int, shortcut: str) -> Quantity:
    return lambda runs: fmean(
        one(runs, depth=depth, shortcut=shortcut).measured["responses"]["std"]
    )


_PAPER = "He et al. 2015a, Figure 7: {}; curves only (CIFAR-10, augmented, 64,000 steps)."
_MOVED = Precondition(
    "training moved the responses: on average they end more than a quarter from their start of 1",
    lambda runs: np.mean([abs(fmean(r.measured["responses"]["std"]) - 1) for r in runs]) > 0.25,
)
CLAIMS = (
    Claim(
        id="residual-responses-smaller",
        experiment=RESPONSES,
        statement="At 56 layers, a residual network's layers respond less strongly, on average, "
        "than a plain network's.",
        paper=_PAPER.format("generally smaller"),
        larger=("plain-56", _response(56, "none")),
        smaller=("ResNet-56", _response(56, "A")),
        unit="ratio",
        smallest=1.02,
        precondition=_MOVED,
    ),
    Claim(
        id="deeper-responses-smaller",
        experiment=RESPONSES,
        statement="The layers of a 56-layer residual network respond less strongly, on average, "
        "than those of a 20-layer one.",
        paper=_PAPER.format("smaller with depth"),
        larger=("ResNet-20", _response(20, "A")),
        smaller=("ResNet-56", _response(56, "A")),
        unit="ratio",
        smallest=1.02,
        precondition=_MOVED,
    ),
)
