"""Chapter 6's three small studies, of three seeds each. They keep the networks that it shows."""

from dataclasses import replace
from itertools import product
from typing import Any

from skipnb.datasets import Data
from skipnb.experiments.experiment import Experiment
from skipnb.training import Config, Recipe

CHAPTER = "06-unet"
SMALL_UNET = {"width": 8, "levels": 3, "padding": "same", "batch_norm": True, "dropout": 0}
ARMS: dict[str, dict[str, Any]] = {
    "all skips": {"cut": (), "merge": "concat"},
    "no skips": {"cut": (0, 1, 2), "merge": "concat"},
    "top cut": {"cut": (0,), "merge": "concat"},
    "middle cut": {"cut": (1,), "merge": "concat"},
    "lowest cut": {"cut": (2,), "merge": "concat"},
    "added": {"cut": (), "merge": "add"},
    "sliding window": {"model": "window_classifier"},
}
RECIPE = Recipe(
    epochs=4, batch_size=8, lr=0.3, weight_decay=1e-4, schedule="one-cycle", augment=True, elastic=3
)
# Ronneberger et al. (2015) give neither a learning rate nor a length, so those two are ours.
PAPER_RECIPE = Recipe(
    epochs=20,
    batch_size=1,
    lr=0.001,
    momentum=0.99,
    augment=True,
    tile=388,
    elastic=10,
    border_weight=10,
    balance=True,
)


def small_run(data: Data | str, arm: str, seed: int = 0, **recipe: Any) -> Config:
    model = ARMS[arm].get("model", "unet")
    options = SMALL_UNET | ARMS[arm] if model == "unet" else {}
    data = Data(data) if isinstance(data, str) else data
    return Config(model, options, data, replace(RECIPE, **recipe), seed=seed, measure=("masks",))


def live_run(arm: str, **recipe: Any) -> Config:
    return replace(small_run("nuclei-sample", arm, epochs=1, tile=48, **recipe), keep_weights=True)


def _membranes(scale: str) -> list[Config]:
    if scale == "live":
        return [live_run("all skips"), live_run("no skips")]
    if scale == "laptop":
        return [small_run("isbi2012", arm, seed) for arm, seed in product(ARMS, range(3))]
    cuts = ((), (0, 1, 2, 3), (0,), (1,), (2,), (3,))
    arms: list[dict[str, Any]] = [{"cut": cut} for cut in cuts]
    arms.append({"merge": "add"})
    return [
        Config("unet", options, Data("isbi2012"), PAPER_RECIPE, seed=seed, measure=("masks",))
        for options, seed in product(arms, range(3))
    ]


def _nuclei(scale: str) -> list[Config]:
    if scale == "live":
        return [live_run("all skips"), live_run("all skips", border_weight=10)]
    runs = [small_run("dsb2018", arm, seed) for arm, seed in product(ARMS, range(3))]
    runs += [small_run("dsb2018", "all skips", seed, border_weight=10) for seed in range(3)]
    return [replace(run, keep_weights=run.seed == 0) for run in runs]


def _augmentation(scale: str) -> list[Config]:
    arms: list[dict[str, Any]] = [{"augment": False, "elastic": 0}, {"elastic": 0}, {}]
    if scale == "live":
        return [live_run("all skips", **arm) for arm in arms]
    one_section = Data("isbi2012", train=1)
    return [
        small_run(one_section, "all skips", seed, **arm) for arm, seed in product(arms, range(3))
    ]


MEMBRANES = Experiment(
    name="unet-skips",
    chapter=CHAPTER,
    question="Which of a U-Net's skips does it need, to find membranes?",
    grid=_membranes,
    cost={"live": "10 s", "laptop": "7 min", "paper": "hours"},
    arms=("model", "cut", "merge"),
)
NUCLEI = Experiment(
    name="unet-nuclei",
    chapter=CHAPTER,
    question="Which skips does it need for nuclei, and do border weights keep them apart?",
    grid=_nuclei,
    cost={"live": "10 s", "laptop": "8 min"},
    arms=("model", "cut", "merge", "border_weight"),
)
AUGMENTATION = Experiment(
    name="unet-augmentation",
    chapter=CHAPTER,
    question="With one labelled image, what do rotations and elastic deformation add?",
    grid=_augmentation,
    cost={"live": "15 s", "laptop": "2 min"},
    arms=("augment", "elastic"),
)
