"""Chapter 4: two kinds of block at equal cost, and what testing harder adds to a headline."""

from dataclasses import replace
from itertools import product
from statistics import fmean
from typing import Any

import numpy as np

from skipnb.datasets import Data
from skipnb.experiments.claims import Claim, Quantity, one
from skipnb.experiments.degradation import PAPER_RECIPE, SHORT_RECIPE
from skipnb.experiments.experiment import Experiment, seeds
from skipnb.training import Config, Records

CHAPTER = "04-bottlenecks"
LAYERS = {"basic": 2, "bottleneck": 3}
_RECIPE = replace(SHORT_RECIPE, epochs=2, batch_size=64, augment=True)


def augmented_run(scale: str, model: str, options: dict[str, Any], seed: int) -> Config:
    """One recipe for every architecture whose accuracy is set against its cost."""
    if scale == "paper":
        recipe = replace(PAPER_RECIPE, warmup_steps=400)
        return Config(model, options, Data("cifar10"), recipe, seed=seed)
    if scale == "laptop":
        data = Data("cifar10", train=20_000, test=2500, size=16)
        return Config(model, options, data, replace(_RECIPE, epochs=5), seed=seed)
    data = Data("fashion-mnist-sample", size=16, train=2048, test=256)
    return Config(model, options | {"in_channels": 1}, data, _RECIPE, seed=seed)


def _grid(scale: str) -> list[Config]:
    blocks = {"live": [2], "laptop": (2, 4, 6), "paper": (3, 9, 18)}[scale]
    runs = []
    for n, block, seed in product(blocks, LAYERS, seeds(scale)):
        options = {"depth": 3 * LAYERS[block] * n + 2, "block": block}
        options["width"] = 16 if scale == "paper" else 8
        runs.append(augmented_run(scale, "preact_resnet", options, seed))
    return [replace(run, measure=("views",)) for run in runs]


BOTTLENECKS = Experiment(
    name="bottlenecks",
    chapter=CHAPTER,
    question="At equal cost, do bottleneck blocks beat basic ones? What do more views add?",
    grid=_grid,
    cost={"live": "15 s", "laptop": "14 min", "paper": "hours"},
    arms=("block", "depth"),
)
EXPERIMENTS = (BOTTLENECKS,)


def ensemble_error(runs: Records) -> float:
    """The error when several networks' five-scale probabilities are averaged.

    Args:
        runs: Records that measured "views".
    """
    views = [run.measured["views"] for run in runs]
    votes = np.sum([view["percent"] for view in views], axis=0)
    return float(np.mean(votes.argmax(1) != views[0]["labels"]))


def _members(runs: Records) -> Records:
    return Records(one(runs, options=run.config.options) for run in runs)


def _mean_error(view: str) -> Quantity:
    return lambda runs: fmean(run.measured["views"]["error"][view] for run in _members(runs))


def _deepest(block: str) -> Quantity:
    def error(runs: Records) -> float:
        depth = max(runs.where(block=block).values("depth"))
        return one(runs, block=block, depth=depth).score("test_error")

    return error


CLAIMS = (
    Claim(
        id="bottleneck-beats-basic",
        experiment=BOTTLENECKS,
        statement="At equal multiply-adds, our deepest bottleneck network has a lower test error "
        "than our deepest basic one.",
        paper="He et al. 2016, Table 2: 5.46% at 164 layers against 6.37% at 110 (pre-activation, "
        "CIFAR-10, augmented, 64,000 steps, median of five).",
        larger=("basic", _deepest("basic")),
        smaller=("bottleneck", _deepest("bottleneck")),
        note="Five epochs may be too few for either network to gain from its capacity",
    ),
    Claim(
        id="ten-crops-help",
        experiment=BOTTLENECKS,
        statement="Averaging over ten crops lowers the test error of the same networks.",
        paper="He et al. 2015a, Table 3: 5.71% with ten crops; the released model scores 6.7% with "
        "one (ResNet-152, ImageNet validation, top-5).",
        larger=("one crop", _mean_error("one-crop")),
        smaller=("ten crops", _mean_error("ten-crops")),
    ),
    Claim(
        id="scales-help",
        experiment=BOTTLENECKS,
        statement="Averaging over five scales gives a lower test error than ten crops.",
        paper="He et al. 2015a, Tables 3 and 4: 4.49% against 5.71% (ResNet-152, ImageNet "
        "validation, top-5; trained on many scales).",
        larger=("ten crops", _mean_error("ten-crops")),
        smaller=("five scales", _mean_error("five-scales")),
        note="Our networks were trained at one scale only",
    ),
    Claim(
        id="ensemble-helps",
        experiment=BOTTLENECKS,
        statement="An ensemble of six networks has a lower test error than its average member.",
        paper="He et al. 2015a, Tables 4 and 5: 3.57% for six models on the ImageNet test set; "
        "4.49% for the best single one on the validation set (top-5).",
        larger=("average member", _mean_error("five-scales")),
        smaller=("ensemble", lambda runs: ensemble_error(_members(runs))),
    ),
)
