"""The studies that decide chapter 6's claims. Those that share a baseline train it once."""

from dataclasses import replace
from itertools import product
from typing import Any

from skipnb.datasets import Data
from skipnb.experiments.experiment import Experiment
from skipnb.experiments.unet_small import CHAPTER, live_run, small_run
from skipnb.training import Config, Search

KEPT = {
    "all skips": (),
    "top only": (1, 2),
    "middle only": (0, 2),
    "lowest only": (0, 1),
    "no skips": (0, 1, 2),
}  # the levels that are cut
AUGMENTATIONS: dict[str, dict[str, Any]] = {
    "none": {"augment": False, "elastic": 0},
    # Deforming a tile also blurs it, so the control is blurred alike.
    "turned": {"augment": True, "elastic": 0, "resample": True},
    "deformed": {"augment": True, "elastic": 3},
}
# The narrowest window classifier whose step takes no fewer multiply-adds than the U-Net's.
WINDOW_WIDTH = 10


def _unet(
    scale: str, data: Data | str, seed: int, options: dict[str, Any], **recipe: Any
) -> Config:
    if scale == "live":
        run = live_run("all skips", **recipe)
    else:
        run = small_run(data, "all skips", seed, **{"epochs": 8} | recipe)
    return replace(run, options=run.options | options)


def _seeds(scale: str, count: int) -> range:
    return range(1 if scale == "live" else count)


def _kept(scale: str, data: str) -> list[Config]:
    cuts = [KEPT["all skips"], KEPT["no skips"]] if scale == "live" else KEPT.values()
    return [_unet(scale, data, seed, {"cut": cut}) for cut, seed in product(cuts, _seeds(scale, 6))]


def _merges(scale: str) -> list[Config]:
    grid = product(("concat", "add"), _seeds(scale, 10))
    return [_unet(scale, "isbi2012", seed, {"merge": merge}) for merge, seed in grid]


def _border_weights(scale: str) -> list[Config]:
    grid = product((0, 10), _seeds(scale, 6))
    return [_unet(scale, "dsb2018", seed, {}, border_weight=w0) for w0, seed in grid]


def _deformation(scale: str) -> list[Config]:
    length: dict[str, Any] = {} if scale == "live" else {"epochs": None, "steps": 3000}
    grid = product(AUGMENTATIONS.values(), _seeds(scale, 6))
    return [_unet(scale, Data("isbi2012", train=1), s, {}, **length, **arm) for arm, s in grid]


def _rivals(scale: str, seed: int = 0) -> dict[str, Config]:
    unet = _unet(scale, "isbi2012", seed, {})
    window = replace(unet, model="window_classifier", options={"width": WINDOW_WIDTH})
    return {"U-Net": unet, "sliding window": window}


def _window(scale: str) -> list[Config]:
    """Both arms keep the recipe's rate, which is what the search chose for each."""
    return [run for seed in _seeds(scale, 6) for run in _rivals(scale, seed).values()]


WINDOW_SEARCH = Search(_rivals("reference"), {"lr": (0.1, 0.3, 1.0)}, validation=4, seeds=(1000,))


def _study(name: str, question: str, grid: Any, cost: str, *arms: str) -> Experiment:
    return Experiment(
        name=name,
        chapter=CHAPTER,
        question=question,
        grid=grid,
        cost={"live": "15 s", "reference": cost},
        arms=arms,
        book_scale="reference",
    )


KEPT_ON_MEMBRANES = _study(
    "unet-one-skip",
    "What does each skip give by itself, on membranes?",
    lambda scale: _kept(scale, "isbi2012"),
    *("20 min", "cut"),
)
KEPT_ON_NUCLEI = _study(
    "unet-one-skip-nuclei",
    "What does each skip give by itself, on nuclei?",
    lambda scale: _kept(scale, "dsb2018"),
    *("20 min", "cut"),
)
MERGES = _study(
    "unet-merges", "Must a skip be concatenated, or may it be added?", _merges, "15 min", "merge"
)
BORDER_WEIGHTS = _study(
    "unet-border-weights",
    "What do border weights gain, and what do they cost?",
    _border_weights,
    *("10 min", "border_weight"),
)
DEFORMATION = _study(
    "unet-deformation",
    "Does elastic deformation help a U-Net that overfits its one image?",
    _deformation,
    *("35 min", "augment", "elastic"),
)
WINDOW_RATES = _study(
    "unet-window-rates",
    "Which learning rate suits a U-Net, and which a sliding window, on validation sections?",
    lambda scale: list(_rivals(scale).values()) if scale == "live" else WINDOW_SEARCH.configs(),
    *("5 min", "model", "lr"),
)
WINDOW = _study(
    "unet-window",
    "At equal multiply-adds, and each at its best rate, does a U-Net beat a sliding window?",
    _window,
    *("10 min", "model"),
)
STUDIES = (
    *(KEPT_ON_MEMBRANES, KEPT_ON_NUCLEI, MERGES, BORDER_WEIGHTS, DEFORMATION),
    *(WINDOW_RATES, WINDOW),
)
