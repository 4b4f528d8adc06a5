"""Chapter 8: lesions of chapter 1's reference networks, and stochastic depth where it can help."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from skipnb.datasets import Data
from skipnb.experiments.claims import Claim, Precondition, Quantity, final, one, trained
from skipnb.experiments.degradation import REFERENCE_RECIPE, borrowed_runs
from skipnb.experiments.experiment import Experiment
from skipnb.experiments.paths import CHAPTER
from skipnb.training import Config, Record, Records

STORED, FRESH = 0, 1  # which batch statistics: their places in a measured pair of errors


def _stochastic(scale: str) -> list[Config]:
    data, recipe = Data("cifar10", size=16, train=10_000), replace(REFERENCE_RECIPE, epochs=60)
    return [
        Config("preact_resnet", options, data, recipe, seed=seed, measure=("deletions",))
        for seed, survival in product(range(5), (1.0, 0.5))
        for options in [{"depth": 56, "block": "basic", "survival": survival}]
    ]


LESIONS = Experiment(
    name="lesions",
    chapter=CHAPTER,
    question="What does a trained network lose with a block, and how much is stale statistics?",
    grid=lambda _: borrowed_runs([(20, "none"), (20, "A"), (56, "A")], "deletions"),
    cost={"reference": "3 hours"},
    arms=("shortcut", "depth"),
    book_scale="reference",
)
STOCHASTIC = replace(
    LESIONS,
    name="stochastic-depth",
    question="Does stochastic depth help a network that overfits?",
    grid=_stochastic,
    cost={"reference": "90 min"},
    arms=("survival",),
)
EXPERIMENTS = (LESIONS, STOCHASTIC)


def single_rise(run: Record, statistics: int) -> float:
    """The mean rise in test error when one block goes, other than the first of a stage."""
    found = run.measured["deletions"]
    errors = np.array(found["single"], float)[found["inner"], statistics]
    return errors.mean() - found["intact"][statistics]


def rise(run: Record, kind: str, count: int, statistics: int) -> float:
    """The same over random draws of `count` blocks "deleted", or pairs "swapped"."""
    draws = run.measured["deletions"]["draws"]
    return np.mean(draws[kind][str(count)], 0)[statistics] - draws["intact"][statistics]


def _single(statistics: int, **arm: Any) -> Quantity:
    return lambda runs: single_rise(one(runs, **arm), statistics)


def _ten_deleted(statistics: int, **arm: Any) -> Quantity:
    return lambda runs: rise(one(runs, **arm), "deleted", 10, statistics)


def _overfits(runs: Records) -> bool:
    constant = runs.where(survival=1)
    return (constant.final("test_error") - constant.final("train_error")).mean() > 0.15


_VEIT = "Veit et al. 2016 (pre-activation ResNet-110, CIFAR-10)"
_TRAINED = trained("The plain network", shortcut="none")
_OVERFITS = Precondition(
    "The ordinary network overfits: its test error is 15 points above its training error", _overfits
)
CLAIMS = (
    Claim(
        id="an-inner-block-hardly-matters",
        experiment=LESIONS,
        statement="Deleting one block of a ResNet-56, other than a stage's first, raises its test "
        "error by less than one point on average.",
        paper=f"{_VEIT}: hardly any change, except at the downsampling blocks; a figure only.",
        larger=("no change", lambda runs: 0.0),
        smaller=("rise", _single(STORED, depth=56)),
        margin=-1,
        precondition=_TRAINED,
    ),
    Claim(
        id="plain-damage-outlasts-fresh-statistics",
        kind="question",
        experiment=LESIONS,
        statement="At 20 layers, and with batch statistics taken afresh, deleting a block hurts a "
        "plain network more than a residual one.",
        paper="Not tested: Veit et al. 2016 compare 15 plain layers with 110 residual ones.",
        larger=("plain's rise", _single(FRESH, shortcut="none")),
        smaller=("residual's", _single(FRESH, depth=20, shortcut="A")),
        precondition=_TRAINED,
    ),
    Claim(
        id="stale-statistics-overstate-damage",
        kind="question",
        experiment=LESIONS,
        statement="Deleting ten blocks of a ResNet-56 costs less if its batch statistics are then "
        "taken afresh.",
        paper="Not tested.",
        larger=("stored", _ten_deleted(STORED, depth=56)),
        smaller=("fresh", _ten_deleted(FRESH, depth=56)),
        precondition=_TRAINED,
    ),
    Claim(
        id="stochastic-depth-regularises",
        experiment=STOCHASTIC,
        statement="On 10,000 images, stochastic depth with a final survival of 0.5 lowers a "
        "ResNet-56's test error.",
        paper="Huang et al. 2016, Table 1: 5.25% against 6.41% (110 layers, CIFAR-10, augmented, "
        "the best validation epoch of 500).",
        larger=("constant", final("test_error", survival=1)),
        smaller=("stochastic", final("test_error", survival=0.5)),
        precondition=_OVERFITS,
        note="The stochastic network has the lower test loss, and has not yet fitted its images",
    ),
    Claim(
        id="stochastic-depth-spares-blocks",
        experiment=STOCHASTIC,
        statement="After training with stochastic depth, deleting ten blocks costs less.",
        paper=f"{_VEIT}, Figure 8: stochastic depth improves the resilience a little.",
        larger=("constant's rise", _ten_deleted(STORED, survival=1)),
        smaller=("stochastic's", _ten_deleted(STORED, survival=0.5)),
        precondition=_OVERFITS,
        note="That is with stored batch statistics. With fresh ones, it does cost less",
    ),
)
