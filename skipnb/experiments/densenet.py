"""Chapter 5: concatenation against addition, and what a trained DenseNet reads."""

from dataclasses import replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from skipnb import probes
from skipnb.experiments.bottlenecks import augmented_run
from skipnb.experiments.claims import Claim, Precondition, Quantity, final, one, trained
from skipnb.experiments.experiment import Experiment, seeds
from skipnb.training import Config, Record, Records

CHAPTER = "05-densenet"
DENSE, RESIDUAL = "cifar_densenet", "preact_resnet"
# Each family from small to large. The second DenseNet has about the parameters of the second
# ResNet, and about the multiply-adds of the fourth.
_DEPTHS: dict[str, dict[str, tuple[int, ...]]] = {
    "live": {DENSE: (16,), RESIDUAL: (8,)},
    "laptop": {DENSE: (16, 28, 40), RESIDUAL: (8, 14, 26, 38)},
    "paper": {DENSE: (40, 100, 160), RESIDUAL: (14, 50, 86, 122)},
}
# At reference scale, one DenseNet. A deep and a wide ResNet have its parameters, and another such
# pair its multiply-adds.
_REFERENCE: list[tuple[str, dict[str, Any]]] = [(DENSE, {"depth": 28, "growth_rate": 12})] + [
    (RESIDUAL, {"depth": depth, "block": "basic", "width": width})
    for depth, width in ((26, 8), (14, 12), (32, 12), (14, 21))
]


def _options(scale: str, model: str, depth: int) -> dict[str, Any]:
    small = scale != "paper"
    if model == DENSE:
        return {"depth": depth, "growth_rate": 8 if small else 12}
    return {"depth": depth, "block": "basic", "width": 8 if small else 16}


def _comparison(scale: str) -> list[Config]:
    if scale == "reference":
        return [augmented_run(scale, m, o, seed) for (m, o), seed in product(_REFERENCE, range(5))]
    arms = [(m, _options(scale, m, d)) for m, depths in _DEPTHS[scale].items() for d in depths]
    if scale != "live":  # a ResNet may do better to spend on width than on depth
        base = _options(scale, RESIDUAL, _DEPTHS[scale][RESIDUAL][1])
        arms += [(RESIDUAL, base | {"width": base["width"] * halves // 2}) for halves in (3, 4)]
    return [augmented_run(scale, m, o, seed) for (m, o), seed in product(arms, seeds(scale, 5))]


def _hundred_classes(scale: str) -> list[Config]:
    if scale == "live":
        return _comparison(scale)
    return [
        replace(
            run, options=run.options | {"num_classes": 100}, data=replace(run.data, name="cifar100")
        )
        for run in _comparison(scale)
    ]


def _reliance(scale: str) -> list[Config]:
    """The chain's layers are wider, to give it the same parameters."""
    runs = []
    for seed in seeds(scale, 5):
        dense = {"depth": 7 if scale == "live" else 22, "growth_rate": 8, "bc": False}
        dense |= {"chain": False}
        chain = dense | {"growth_rate": 14 if scale == "live" else 28, "chain": True}
        runs.append(replace(augmented_run(scale, DENSE, dense, seed), measure=("reliance",)))
        runs.append(augmented_run(scale, DENSE, chain, seed))
    return runs


def _reuse(scale: str) -> list[Config]:
    options = _options(scale, DENSE, {"live": 10, "laptop": 22, "paper": 40}[scale]) | {"bc": False}
    runs = (augmented_run(scale, DENSE, options, s) for s in seeds(scale))
    return [replace(run, measure=("reuse",)) for run in runs]


COMPARISON = Experiment(
    name="densenet",
    chapter=CHAPTER,
    question="What does a DenseNet give for its parameters, and for its multiply-adds?",
    grid=_comparison,
    cost={"live": "10 s", "laptop": "27 min", "reference": "3 hours", "paper": "a day"},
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
HUNDRED_CLASSES = Experiment(
    name="densenet-cifar100",
    chapter=CHAPTER,
    question="Is the same true with a hundred classes?",
    grid=_hundred_classes,
    cost={"live": "10 s", "reference": "3 hours"},
    arms=("model", "depth", "width"),
    book_scale="reference",
)
RELIANCE = Experiment(
    name="densenet-reliance",
    chapter=CHAPTER,
    question="Which distant features does a converged DenseNet need, and could it do without?",
    grid=_reliance,
    cost={"live": "10 s", "reference": "2 hours"},
    arms=("chain",),
    book_scale="reference",
)
EXPERIMENTS = (COMPARISON, HUNDRED_CLASSES, REUSE, RELIANCE)


@cache
def cost_of(config: Config) -> dict[str, int]:
    network, side = config.build(), config.data.size or 32
    work = probes.count_macs(network, (1, 3, side, side))
    return {"parameters": probes.count_parameters(network), "multiply-adds": work}


def _densenet(runs: Records) -> Record:
    """The middle one by depth."""
    depths = sorted(runs.where(model=DENSE).values("depth"))
    return one(runs, model=DENSE, depth=depths[len(depths) // 2])


def _densenet_error(runs: Records) -> float:
    return _densenet(runs).score("test_error")


def _best_resnet(cost: str) -> Quantity:
    """The best fitted, deep or wide, of those that cost at most a tenth more than the DenseNet."""

    def price(run: Record) -> int:
        return cost_of(replace(run.config, seed=0))[cost]

    def error(runs: Records) -> float:
        budget = 1.1 * price(_densenet(runs))
        affordable = Records(run for run in runs.where(model=RESIDUAL) if price(run) <= budget)
        return one(affordable, search=("depth", "width")).score("test_error")

    return error


def _widest(runs: Records) -> float:
    width = max(runs.where(model=RESIDUAL).values("width"))
    return one(runs, model=RESIDUAL, width=width).score("test_error")


def _spending_helps(runs: Records) -> bool:
    resnets = runs.where(model=RESIDUAL)
    narrow, wide = (resnets.where(width=end(resnets.values("width"))) for end in (min, max))
    return narrow.best().final("test_error").mean() - wide.final("test_error").mean() > 0.01


_AGAINST_RESNETS: dict[str, Any] = {
    "smaller": ("DenseNet", _densenet_error),
    "smallest": 1.0,
    "precondition": Precondition(
        "the ResNets can use a larger budget: the widest beats the narrowest by more than a point",
        _spending_helps,
    ),
}


def _budget_claims(experiment: Experiment, suffix: str, data: str, figures: str) -> list[Claim]:
    papers = {
        "parameters": f"Huang et al. 2017, Table 2: {figures} with 10.2 million for the "
        f"pre-activation ResNet-1001 ({data}, augmented; 300 epochs against a shorter recipe).",
        "multiply-adds": "Huang et al. 2017, Figure 3: lower at equal multiply-adds; curves only "
        "(ImageNet validation, top-1, one crop).",
    }
    return [
        Claim(
            id=f"densenet-saves-{name}{suffix}",
            experiment=experiment,
            statement=f"On {data}, a DenseNet-BC has a lower test error than the best ResNet, deep "
            f"or wide, that its {cost} would buy.",
            paper=papers[cost],
            larger=("ResNet", _best_resnet(cost)),
            **_AGAINST_RESNETS,
        )
        for name, cost in (("parameters", "parameters"), ("work", "multiply-adds"))
    ]


def _cut(order: str, share: float) -> Quantity:
    def error(runs: Records) -> float:
        measured = one(runs, chain=False).measured["reliance"]
        return measured["error"][order][measured["shares"].index(share)]

    return error


def _weight(runs: Records, *, from_transition: bool) -> float:
    """Mean weight in the second and third blocks, over readers with both kinds of source."""
    measured = one(runs, chain=False).measured["reliance"]
    block, source, reader = np.transpose(measured["connections"])
    chosen = (block > 0) & (reader > 0) & ((source == 0) == from_transition)
    return float(np.array(measured["weight"])[chosen].mean())


_HEAT_MAP = "(40 layers, CIFAR-10, augmented, 300 epochs)"
_ON_RELIANCE: dict[str, Any] = {
    "experiment": RELIANCE,
    "precondition": trained("the DenseNet", chain=False),
}
CLAIMS = (
    *_budget_claims(COMPARISON, "", "CIFAR-10", "4.51% with 0.8 million parameters, against 4.62%"),
    Claim(
        id="densenet-beats-wide-resnet",
        kind="question",
        experiment=COMPARISON,
        statement="Our middle DenseNet has a lower test error than our widest ResNet, which does "
        "more multiply-adds.",
        paper="Not tested at equal work: Huang et al. 2017 quote wide ResNets by parameters only.",
        larger=("wide ResNet", _widest),
        note="The wide networks were added after depth had failed to help our ResNets",
        **_AGAINST_RESNETS,
    ),
    *_budget_claims(
        HUNDRED_CLASSES,
        *("-on-cifar100", "CIFAR-100", "22.27% with 0.8 million parameters, against 22.71%"),
    ),
    Claim(
        id="distant-features-are-used",
        kind="question",
        statement="A trained DenseNet's test error rises by more than ten points if each layer may "
        "read only the one before it, even with fresh batch statistics.",
        paper="Huang et al. 2017, Figure 5: weights are spread over many sources; nothing is cut "
        f"{_HEAT_MAP}.",
        larger=("cut", _cut("random", 1)),
        smaller=("intact", _cut("random", 0)),
        margin=10,
        **_ON_RELIANCE,
    ),
    Claim(
        id="weights-show-reliance",
        kind="question",
        statement="Cutting the quarter of each layer's distant channels with the largest weights "
        "hurts more than cutting the quarter with the smallest.",
        paper="Not tested: Huang et al. 2017 take the weight as a stand-in for reliance.",
        larger=("largest cut", _cut("heaviest", 0.25)),
        smaller=("smallest cut", _cut("lightest", 0.25)),
        smallest=1.0,
        **_ON_RELIANCE,
    ),
    Claim(
        id="transitions-get-least-weight",
        statement="In the second and third blocks, layers give a transition's output smaller "
        "weights than they give the block's own features.",
        paper=f"Huang et al. 2017, Figure 5: the least weight; a heat map only {_HEAT_MAP}.",
        larger=("own features", lambda runs: _weight(runs, from_transition=False)),
        smaller=("transition", lambda runs: _weight(runs, from_transition=True)),
        unit="ratio",
        smallest=1.05,
        **_ON_RELIANCE,
    ),
    Claim(
        id="concatenation-beats-chain",
        kind="question",
        statement="At equal depth and parameters, a DenseNet has a lower test error than a chain "
        "that was trained without concatenation.",
        paper="Not tested: Huang et al. 2017 train no such chain.",
        larger=("chain", final("test_error", chain=True)),
        smaller=("DenseNet", final("test_error", chain=False)),
        smallest=1.0,
        experiment=RELIANCE,
        precondition=trained("the chain", chain=True),
    ),
)
