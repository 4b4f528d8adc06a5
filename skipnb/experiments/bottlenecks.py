"""Chapter 4: two kinds of block at equal cost, and what testing harder adds to a headline."""

from dataclasses import replace
from itertools import product
from statistics import fmean
from typing import Any

import numpy as np

from skipnb.datasets import Data
from skipnb.experiments.claims import Claim, Precondition, Quantity, one, trained
from skipnb.experiments.degradation import PAPER_RECIPE, REFERENCE_RECIPE, SHORT_RECIPE
from skipnb.experiments.experiment import LONG, Experiment, seeds
from skipnb.probes.crops import SCALES
from skipnb.training import Config, Records

CHAPTER = "04-bottlenecks"
LAYERS = {"basic": 2, "bottleneck": 3}
JITTER = (min(SCALES), max(SCALES))
_RECIPE = replace(SHORT_RECIPE, epochs=2, batch_size=64, augment=True)


def augmented_run(scale: str, model: str, options: dict[str, Any], seed: int) -> Config:
    """One recipe for every architecture whose accuracy is set against its cost."""
    if scale == "paper":
        recipe = replace(PAPER_RECIPE, warmup_steps=400)
        return Config(model, options, Data("cifar10"), recipe, seed=seed)
    if scale == "reference":
        return Config(model, options, Data("cifar10", size=16), REFERENCE_RECIPE, seed=seed)
    if scale == "laptop":
        data = Data("cifar10", train=20_000, test=2500, size=16)
        return Config(model, options, data, replace(_RECIPE, epochs=5), seed=seed)
    data = Data("fashion-mnist-sample", size=16, train=2048, test=256)
    return Config(model, options | {"in_channels": 1}, data, _RECIPE, seed=seed)


def _blocks(scale: str) -> list[Config]:
    blocks = {"live": [2], "laptop": (2, 4, 6), "reference": (1, 3), "paper": (3, 9, 18)}[scale]
    runs = []
    for n, block, seed in product(blocks, LAYERS, seeds(scale, 5 if scale == "reference" else 3)):
        options = {"depth": 3 * LAYERS[block] * n + 2, "block": block}
        options["width"] = 16 if scale in LONG else 8
        runs.append(augmented_run(scale, "preact_resnet", options, seed))
    return runs if scale == "reference" else [replace(run, measure=("views",)) for run in runs]


def _views(scale: str) -> list[Config]:
    """For each seed, two depths trained at one scale, and the deeper again with scale jitter."""
    runs = []
    for seed, (deeper, zoom) in product(seeds(scale, 5), ((False, ()), (True, ()), (True, JITTER))):
        options: dict[str, Any] = {"depth": 14 if deeper else 8, "width": 8}
        if scale == "reference":  # chapter 1's runs, which are not trained again
            options = {"depth": 20 if deeper else 8, "shortcut": "A"}
        run = augmented_run(scale, "cifar_resnet", options, seed)
        recipe = replace(SHORT_RECIPE, augment=True) if scale == "laptop" else run.recipe
        runs.append(replace(run, recipe=replace(recipe, zoom=zoom), measure=("crops",)))
    return runs


BOTTLENECKS = Experiment(
    name="bottlenecks",
    chapter=CHAPTER,
    question="At equal cost, do bottleneck blocks beat basic ones?",
    grid=_blocks,
    cost={"live": "15 s", "laptop": "14 min", "reference": "3 hours", "paper": "hours"},
    arms=("block", "depth"),
)
VIEWS = Experiment(
    name="test-views",
    chapter=CHAPTER,
    question="What do crops, scales and an ensemble add to the same trained networks?",
    grid=_views,
    cost={"live": "10 s", "laptop": "15 min", "reference": "2 hours"},
    arms=("depth", "zoom"),
    book_scale="reference",
)
EXPERIMENTS = (BOTTLENECKS, VIEWS)


def ensemble_error(runs: Records) -> float:
    """The error when several networks' probabilities are averaged.

    Args:
        runs: Records that measured "crops", which keeps the probabilities from ten crops, or
            "views", which keeps those from five scales.
    """
    views = [run.measured.get("crops") or run.measured["views"] for run in runs]
    votes = np.sum([view["percent"] for view in views], axis=0)
    return float(np.mean(votes.argmax(1) != views[0]["labels"]))


def _members(runs: Records) -> Records:
    return Records(
        one(runs, options=run.config.options, zoom=run.config.recipe.zoom) for run in runs
    )


def _average_member(runs: Records) -> float:
    return fmean(run.measured["crops"]["error"]["ten-crops"] for run in _members(runs))


def _deeper(view: str, zoom: tuple[float, ...] = ()) -> Quantity:
    def error(runs: Records) -> float:
        run = one(runs, depth=max(runs.values("depth")), zoom=zoom)
        return run.measured["crops"]["error"][view]

    return error


def _deepest(block: str) -> Quantity:
    def error(runs: Records) -> float:
        depth = max(runs.where(block=block).values("depth"))
        return one(runs, block=block, depth=depth).score("test_error")

    return error


def _depth_helps(runs: Records) -> bool:
    basic = runs.where(block="basic")
    errors = [
        basic.where(depth=d).final("test_error").mean() for d in sorted(basic.values("depth"))
    ]
    return errors[0] - errors[-1] > 0.01


_ON_VIEWS: dict[str, Any] = {
    "experiment": VIEWS,
    "smallest": 0.5,
    "precondition": trained("even the network with scale jitter", zoom=JITTER),
}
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
        smallest=1.0,
        precondition=Precondition(
            "capacity helps: the deepest basic network beats the shallowest by more than a point",
            _depth_helps,
        ),
    ),
    Claim(
        id="ten-crops-help",
        statement="Averaging over ten crops lowers the test error of the same network.",
        paper="He et al. 2015a, Table 3: 5.71% with ten crops; the released model scores 6.7% with "
        "one (ResNet-152, ImageNet validation, top-5).",
        larger=("one crop", _deeper("one-crop")),
        smaller=("ten crops", _deeper("ten-crops")),
        **_ON_VIEWS,
    ),
    Claim(
        id="scales-help",
        statement="For a network trained with scale jitter, averaging over five scales gives a "
        "lower test error than ten crops.",
        paper="He et al. 2015a, Tables 3 and 4: 4.49% against 5.71% (ResNet-152, ImageNet "
        "validation, top-5; trained on many scales).",
        larger=("ten crops", _deeper("ten-crops", JITTER)),
        smaller=("five scales", _deeper("five-scales", JITTER)),
        **_ON_VIEWS,
    ),
    Claim(
        id="scales-need-jitter",
        kind="question",
        statement="Tested at five scales, a network trained with scale jitter has a lower error "
        "than one trained at a single scale.",
        paper="Not tested: He et al. 2015a train every ImageNet network with scale jitter.",
        larger=("one scale", _deeper("five-scales")),
        smaller=("jittered", _deeper("five-scales", JITTER)),
        **_ON_VIEWS,
    ),
    Claim(
        id="ensemble-helps",
        statement="With ten crops each, an ensemble of three networks has a lower test error than "
        "its average member.",
        paper="He et al. 2015a, Tables 4 and 5: 3.57% for six models on the ImageNet test set; "
        "4.49% for the best single one on the validation set (top-5).",
        larger=("average member", _average_member),
        smaller=("ensemble", lambda runs: ensemble_error(_members(runs))),
        **_ON_VIEWS,
    ),
)
