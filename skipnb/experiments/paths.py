"""Chapter 8: lesions, path gradients, stochastic depth and linear probes, on one set of runs."""

import math
from dataclasses import replace

import numpy as np

from skipnb.datasets import Data
from skipnb.experiments.claims import Claim, Quantity, final, one
from skipnb.experiments.degradation import PAPER_RECIPE, SHORT_RECIPE
from skipnb.experiments.experiment import Experiment, seeds
from skipnb.training import Config, Record, Records

CHAPTER = "08-paths"
NETWORKS: dict[str, dict] = {  # those whose first seed's weights are shipped
    "plain-20": {"model": "cifar_resnet"},
    "ResNet-20": {"model": "preact_resnet", "depth": 20},
    "ResNet-110": {"depth": 110, "survival": 1.0},
    "stochastic-110": {"depth": 110, "survival": 0.5},
}


def _grid(scale: str) -> list[Config]:
    small: dict = {"width": 8, "in_channels": 1}
    data = Data("fashion-mnist", size=12, train=4096, test=2048)
    recipe, depth = replace(SHORT_RECIPE, epochs=10, batch_size=64), 110
    survivals = [1.0, 0.8, 0.5, 0.2]
    if scale == "live":
        data = Data("fashion-mnist-sample", size=12, train=2048, test=512)
        recipe, depth, survivals = replace(recipe, epochs=2), 32, [1.0, 0.5]
    elif scale == "paper":
        small, data, recipe = {}, Data("cifar10"), replace(PAPER_RECIPE, warmup_steps=400)
    arms = [("preact_resnet", {"depth": depth, "block": "basic", "survival": p}) for p in survivals]
    if scale == "live":
        return [Config(model, options | small, data, recipe) for model, options in arms]
    arms.append(("preact_resnet", {"depth": 20, "block": "basic"}))
    arms.append(("cifar_resnet", {"depth": 20, "shortcut": "none"}))
    runs = []
    for seed in seeds(scale, 4):
        for model, options in arms:
            survival = options.get("survival")
            measure = ("lesions", "readouts", *(["paths"] if survival in (1, 0.5) else []))
            run = Config(model, options | small, data, recipe, seed=seed, measure=measure)
            runs.append(replace(run, keep_weights=seed == 0 and survival not in (0.8, 0.2)))
    return runs


PATHS = Experiment(
    name="paths",
    chapter=CHAPTER,
    question="What survives the loss of a block, and what does dropping blocks in training do?",
    grid=_grid,
    cost={"live": "10 s", "laptop": "18 min", "paper": "a day"},
    arms=("model", "depth", "survival"),
)
EXPERIMENTS = (PATHS,)


def gradient_shares(run: Record) -> np.ndarray:
    """The share of the gradient that the paths of each length carry (Veit et al., 2016).

    Args:
        run: A record that measured "paths".

    Returns:
        For each length from 0, the number of paths times their mean gradient norm, over the sum for
        all lengths.
    """
    norms = run.measured["paths"]["mean_norm"]
    totals = np.array([math.comb(len(norms) - 1, k) * norm for k, norm in enumerate(norms)])
    return totals / totals.sum()


def single_damage(run: Record) -> float:
    """The mean rise in test error when one block that keeps its shape is deleted."""
    lesions = run.measured["lesions"]
    return float(np.array(lesions["single"])[lesions["movable"]].mean() - lesions["intact"])


def _network(runs: Records, name: str) -> Record:
    return one(runs, **NETWORKS[name])


def _single(name: str) -> Quantity:
    return lambda runs: single_damage(_network(runs, name))


def _many(name: str, kind: str, count: int) -> Quantity:
    def damage(runs: Records) -> float:
        lesions = _network(runs, name).measured["lesions"]
        return np.mean(lesions[kind][lesions["counts"].index(count)]) - lesions["intact"]

    return damage


def _short_share(runs: Records) -> float:
    return gradient_shares(_network(runs, "ResNet-110"))[:19].sum()


_VEIT = "Veit et al. 2016 (pre-activation ResNet-110, CIFAR-10)"
CLAIMS = (
    Claim(
        id="one-block-hardly-matters",
        experiment=PATHS,
        statement="Deleting one block of a ResNet-110, other than a downsampling one, raises its "
        "test error by less than one point on average.",
        paper=f"{_VEIT}: hardly any change, except at the downsampling blocks; a figure only.",
        larger=("no change", lambda runs: 0.0),
        smaller=("rise", _single("ResNet-110")),
        margin=-1,
        note="Most of the mean rise is owed to the very first block",
    ),
    Claim(
        id="plain-blocks-are-vital",
        experiment=PATHS,
        statement="At an equal depth of 20, deleting a block hurts a plain network more than a "
        "residual one.",
        paper="Veit et al. 2016: deleting any layer of a 15-layer VGG gives chance; it is compared "
        "with 110 residual layers, not with an equal depth (CIFAR-10).",
        larger=("plain's rise", _single("plain-20")),
        smaller=("residual's", _single("ResNet-20")),
    ),
    Claim(
        id="order-matters-less-than-presence",
        kind="question",
        experiment=PATHS,
        statement="Swapping five pairs of a ResNet-110's blocks hurts less than deleting ten.",
        paper=f"{_VEIT}: error grows smoothly under both; the two are not compared.",
        larger=("deleted", _many("ResNet-110", "deleted", 10)),
        smaller=("swapped", _many("ResNet-110", "swapped", 5)),
    ),
    Claim(
        id="short-paths-carry-the-gradient",
        experiment=PATHS,
        statement="Paths through fewer than 19 of the 54 branches, which are 1% of all paths, "
        "carry more than half of the summed gradient norms.",
        paper=f"{_VEIT}: nearly all comes from lengths 5 to 17; 1,000 samples a length.",
        larger=("their share", _short_share),
        smaller=("half", lambda runs: 0.5),
    ),
    Claim(
        id="stochastic-depth-helps",
        experiment=PATHS,
        statement="Stochastic depth with a final survival of 0.5 lowers a ResNet-110's test error.",
        paper="Huang et al. 2016, Table 1: 5.25% against 6.41% (CIFAR-10, augmented, the best "
        "validation epoch of 500); on ImageNet, 21.98% against 21.78% (152 layers, 120 epochs, "
        "validation).",
        larger=("constant", final("test_error", **NETWORKS["ResNet-110"])),
        smaller=("stochastic", final("test_error", **NETWORKS["stochastic-110"])),
        note="In ten epochs, the stochastic network does not fit its training set",
    ),
    Claim(
        id="stochastic-depth-resists-lesions",
        experiment=PATHS,
        statement="After training with stochastic depth, deleting twenty blocks costs less.",
        paper=f"{_VEIT}, Figure 8: stochastic depth improves the resilience a little.",
        larger=("constant's rise", _many("ResNet-110", "deleted", 20)),
        smaller=("stochastic's", _many("stochastic-110", "deleted", 20)),
    ),
)
