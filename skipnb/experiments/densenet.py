"""Chapter 5: concatenation against addition, and what a trained DenseNet reads."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from skipnb.experiments.bottlenecks import augmented_run
from skipnb.experiments.claims import Claim, Quantity, one
from skipnb.experiments.experiment import Experiment, seeds
from skipnb.training import Config, Records

CHAPTER = "05-densenet"
DENSE, RESIDUAL = "cifar_densenet", "preact_resnet"
# Each family from small to large. The second DenseNet has about the parameters of the second
# ResNet, and about the multiply-adds of the fourth.
_DEPTHS: dict[str, dict[str, tuple[int, ...]]] = {
    "live": {DENSE: (16,), RESIDUAL: (8,)},
    "laptop": {DENSE: (16, 28, 40), RESIDUAL: (8, 14, 26, 38)},
    "paper": {DENSE: (40, 100, 160), RESIDUAL: (14, 50, 86, 122)},
}


def _options(scale: str, model: str, depth: int) -> dict[str, Any]:
    small = scale != "paper"
    if model == DENSE:
        return {"depth": depth, "growth_rate": 8 if small else 12}
    return {"depth": depth, "block": "basic", "width": 8 if small else 16}


def _comparison(scale: str) -> list[Config]:
    arms = [(m, _options(scale, m, d)) for m, depths in _DEPTHS[scale].items() for d in depths]
    if scale != "live":  # a ResNet may do better to spend on width than on depth
        base = _options(scale, RESIDUAL, _DEPTHS[scale][RESIDUAL][1])
        arms += [(RESIDUAL, base | {"width": base["width"] * halves // 2}) for halves in (3, 4)]
    return [augmented_run(scale, m, o, seed) for (m, o), seed in product(arms, seeds(scale, 5))]


def _reuse(scale: str) -> list[Config]:
    options = _options(scale, DENSE, {"live": 10, "laptop": 22, "paper": 40}[scale]) | {"bc": False}
    runs = (augmented_run(scale, DENSE, options, s) for s in seeds(scale))
    return [replace(run, measure=("reuse",)) for run in runs]


COMPARISON = Experiment(
    name="densenet",
    chapter=CHAPTER,
    question="What does a DenseNet give for its parameters, and for its multiply-adds?",
    grid=_comparison,
    cost={"live": "10 s", "laptop": "27 min", "paper": "a day"},
    arms=("model", "depth", "width"),
)
REUSE = Experiment(
    name="densenet-reuse",
    chapter=CHAPTER,
    question="Do a DenseNet's layers use the features of distant layers?",
    grid=_reuse,
    cost={"live": "15 s", "laptop": "7 min", "paper": "hours"},
    arms=("depth",),
)
EXPERIMENTS = (COMPARISON, REUSE)


def _size(model: str, place: int) -> Quantity:
    """The family's network at this place by depth, and at its narrowest."""

    def error(runs: Records) -> float:
        depth = sorted(runs.where(model=model).values("depth"))[place]
        alike = runs.where(model=model, depth=depth)
        width = min(alike.values("width")) if model == RESIDUAL else None
        return one(alike, width=width).score("test_error")

    return error


def _widest(runs: Records) -> float:
    width = max(runs.where(model=RESIDUAL).values("width"))
    return one(runs, model=RESIDUAL, width=width).score("test_error")


def _cut(group: str) -> Quantity:
    return lambda runs: one(runs).measured["reuse"]["groups"][group]["error"]


def _weight(runs: Records, *, from_transition: bool) -> float:
    """Mean weight in the second and third blocks, over readers with both kinds of source."""
    reuse = one(runs).measured["reuse"]
    block, source, reader = np.transpose(reuse["connections"])
    chosen = (block > 0) & (reader > 0) & ((source == 0) == from_transition)
    return float(np.array(reuse["weight"])[chosen].mean())


_PROTOCOL = "CIFAR-10, augmented, 300 epochs"
CLAIMS = (
    Claim(
        id="densenet-saves-parameters",
        experiment=COMPARISON,
        statement="At about equal parameters, a DenseNet-BC has a lower test error than a ResNet.",
        paper=f"Huang et al. 2017, Table 2: 4.51% with 0.8 million parameters ({_PROTOCOL}), "
        "against 5.46% with 1.7 million for the pre-activation ResNet-164 (a shorter recipe; "
        "one run against a median of five).",
        larger=("ResNet", _size(RESIDUAL, 1)),
        smaller=("DenseNet", _size(DENSE, 1)),
    ),
    Claim(
        id="densenet-saves-work",
        experiment=COMPARISON,
        statement="At about equal multiply-adds, a DenseNet-BC has a lower test error than a "
        "ResNet.",
        paper="Huang et al. 2017, Figure 3: lower at equal multiply-adds; curves only (ImageNet "
        "validation, top-1, one crop).",
        larger=("ResNet", _size(RESIDUAL, 3)),
        smaller=("DenseNet", _size(DENSE, 1)),
    ),
    Claim(
        id="densenet-beats-wide-resnet",
        kind="question",
        experiment=COMPARISON,
        statement="That DenseNet also beats a ResNet that spends more multiply-adds than it, on "
        "width in place of depth.",
        paper="Not tested at equal work: Huang et al. 2017 quote wide ResNets by parameters only.",
        larger=("wide ResNet", _widest),
        smaller=("DenseNet", _size(DENSE, 1)),
        note="This network was added after depth had failed to help our ResNets",
    ),
    Claim(
        id="distant-features-are-used",
        kind="question",
        experiment=REUSE,
        statement="A trained DenseNet's training error rises by more than ten points if each layer "
        "may read only the one before it.",
        paper=f"Huang et al. 2017, Figure 5: weights are spread over many sources; nothing is cut "
        f"(40 layers, {_PROTOCOL}).",
        larger=("cut", _cut("distant")),
        smaller=("intact", _cut("none")),
        margin=10,
    ),
    Claim(
        id="weights-show-reliance",
        kind="question",
        experiment=REUSE,
        statement="Cutting the quarter of its distant connections with the largest weights hurts "
        "more than cutting the quarter with the smallest.",
        paper="Not tested: Huang et al. 2017 take the weight as a stand-in for reliance.",
        larger=("largest cut", _cut("strongest")),
        smaller=("smallest cut", _cut("weakest")),
        note="After five epochs the weights are nearly even, and either cut ruins the network",
    ),
    Claim(
        id="transitions-get-least-weight",
        experiment=REUSE,
        statement="In the second and third blocks, layers give a transition's output smaller "
        "weights than they give the block's own features.",
        paper=f"Huang et al. 2017, Figure 5: the least weight; a heat map only (40 layers, "
        f"{_PROTOCOL}).",
        larger=("own features", lambda runs: _weight(runs, from_transition=False)),
        smaller=("transition", lambda runs: _weight(runs, from_transition=True)),
        unit="ratio",
    ),
)
