"""Chapter 2: what a learned gate buys, and what trained gates do."""

import math
import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, product

import numpy as np

from skipnb.datasets import Data
from skipnb.experiments.claims import (
    Claim,
    Precondition,
    Quantity,
    error_or_failure,
    final,
    one,
    trained,
)
from skipnb.experiments.experiment import Experiment, seeds
from skipnb.training import Config, Recipe, Records

CHAPTER = "02-highway"
DEPTHS = (10, 20, 50, 100)
GATE_BIASES = (2, 0, -2, -4, -6, -8, -10)

_MNIST = {
    "live": Data("mnist-sample", flat=True, test=256),
    "laptop": Data("mnist", flat=True, train=10_000, test=1000),
    "reference": Data("mnist", flat=True, train=10_000, test=1000),
    "paper": Data("mnist", flat=True),
}
_EPOCHS = {"live": 4, "laptop": 10, "reference": 10, "paper": 400}


def _draw(rng: random.Random, count: int, low: float, high: float) -> list[float]:
    """One uniform draw from each of `count` equal slices, shuffled, so few trials cover a range."""
    draws = [low + (high - low) * (i + rng.random()) / count for i in range(count)]
    return sorted(draws, key=lambda _: rng.random())


def _trials(rng: random.Random, count: int, epochs: int) -> list[tuple[Recipe, float]]:
    def log_uniform(low: float, high: float) -> list[float]:
        return [
            float(f"{math.exp(x):.2g}") for x in _draw(rng, count, math.log(low), math.log(high))
        ]

    rates, frictions, decays = log_uniform(3e-4, 0.3), log_uniform(0.05, 0.5), log_uniform(0.01, 1)
    base = Recipe(epochs=epochs, schedule="exponential")
    return [
        (replace(base, lr=lr, momentum=round(1 - friction, 3), decay=decay), round(bias, 1))
        for lr, friction, decay, bias in zip(
            rates, frictions, decays, _draw(rng, count, -10, -1), strict=True
        )
    ]


def _search(scale: str) -> Iterator[tuple[int, str, Recipe, float]]:
    """Each trial's seed, activation, recipe and gate bias. Each seed draws its own search."""
    searches, per_activation = {
        "live": (range(1), 4),
        "laptop": (range(5), 8),
        "reference": (range(5), 16),
        "paper": (range(3), 50),
    }[scale]
    for seed in searches:
        rng = random.Random(seed)
        for activation in ["relu"] if scale == "live" else ["relu", "tanh"]:
            for recipe, bias in _trials(rng, per_activation, _EPOCHS[scale]):
                yield seed, activation, recipe, bias


def _depth_search(scale: str) -> list[Config]:
    """Both networks get the same trials at every depth."""
    data, configs = _MNIST[scale], []
    measure = ("openings",) if scale == "reference" else ()
    for _, group in groupby(_search(scale), lambda trial: trial[:2]):
        grid = product((10, 100) if scale == "live" else DEPTHS, group)
        for depth, (seed, activation, recipe, bias) in grid:
            plain = {"depth": depth, "activation": activation}
            gated = plain | {"gate_bias": bias}
            configs += [
                Config("plain_mlp", plain, data, recipe, seed=seed),
                Config("highway_mlp", gated, data, recipe, seed=seed, measure=measure),
            ]
    return configs


def _one_layer(scale: str) -> list[Config]:
    """What a highway network of any depth would be if its gates stayed shut."""
    return [
        Config("highway_mlp", {"depth": 1, "activation": kind}, _MNIST[scale], recipe, seed=seed)
        for seed, kind, recipe, _ in _search(scale)
    ]


def _bias_grid(scale: str) -> list[Config]:
    depths = [50] if scale == "live" else DEPTHS
    repeats = seeds(scale, 5 if scale == "reference" else 3)
    recipe = Recipe(epochs=_EPOCHS[scale], lr=0.03, schedule="exponential")
    return [
        Config("highway_mlp", {"depth": depth, "gate_bias": bias}, _MNIST[scale], recipe, seed=seed)
        for depth, bias, seed in product(depths, GATE_BIASES, repeats)
    ]


def _fifty_layers(scale: str) -> list[Config]:
    # The paper starts these biases at −2, where our 50-layer network diverges or does not learn.
    data = _MNIST["live" if scale == "live" else "paper"]
    epochs = _EPOCHS[scale] if scale in ("live", "paper") else 20
    recipe = Recipe(epochs=epochs, lr=0.01, schedule="exponential")
    base = Config("highway_mlp", {"depth": 50}, data, recipe, measure=("gates",))
    if scale == "reference":  # new seeds, since the laptop runs were what chose this bias
        return [replace(base, options={"depth": 50, "gate_bias": -4}, seed=s) for s in range(3, 11)]
    return [
        replace(base, options={"depth": 50, "gate_bias": bias}, seed=seed, keep_weights=seed == 0)
        for bias, seed in product((-3, -4), seeds(scale))
    ]


def _convolutional(scale: str) -> list[Config]:
    if scale == "paper":  # the authors' released recipe
        recipe = Recipe(
            steps=200_000,
            batch_size=100,
            lr=0.025,
            nesterov=True,
            weight_decay=1e-3,
            schedule="steps",
            milestones=(0.5, 0.75, 0.875),
            augment=True,
        )
        data = Data("cifar10", normalise="contrast")
        arms: list[dict] = [{"gated": True}, {"gated": False, "widths": (45, 113, 181)}]
        return [
            Config("highway_convnet", a, data, recipe, seed=s) for a, s in product(arms, range(5))
        ]

    # A gate doubles a layer's weights, so the plain network is √2 times as wide.
    arms = [{"gated": True, "widths": (8, 16, 24)}, {"gated": False, "widths": (11, 22, 34)}]
    small = {"features": 32, "in_channels": 1, "dropout": 0.0}
    recipe = Recipe(epochs=5, batch_size=64, lr=0.025, nesterov=True, schedule="one-cycle")
    if scale == "live":
        data = Data("fashion-mnist-sample", size=14, test=256)
        return [Config("highway_convnet", a | small, data, recipe) for a in arms]
    data = Data("fashion-mnist", size=14, train=10_000, test=5000)
    return [
        Config("highway_convnet", arm | small, data, replace(recipe, lr=lr), seed=seed)
        for arm, lr, seed in product(arms, (0.01, 0.03, 0.1), range(3))
    ]


DEPTH = Experiment(
    name="highway-depth",
    chapter=CHAPTER,
    question="With an equal search, how do plain and highway networks take depth?",
    grid=_depth_search,
    cost={"live": "10 s", "laptop": "25 min", "reference": "an hour", "paper": "days"},
    arms=("model", "depth"),
    book_scale="reference",
)
ONE_LAYER = Experiment(
    name="highway-one-layer",
    chapter=CHAPTER,
    question="How well does the same search fit a highway network that has no highway layers?",
    grid=_one_layer,
    cost={"live": "5 s", "laptop": "1 min", "reference": "2 min"},
    arms=("depth",),
    book_scale="reference",
)
BIAS = Experiment(
    name="highway-bias",
    chapter=CHAPTER,
    question="How negative must the gate bias be at each depth?",
    grid=_bias_grid,
    cost={"live": "10 s", "laptop": "3 min", "reference": "6 min"},
    arms=("depth", "gate_bias"),
    book_scale="reference",
)
GATES = Experiment(
    name="highway-gates",
    chapter=CHAPTER,
    question="What do the gates of a trained 50-layer network do?",
    grid=_fifty_layers,
    cost={"live": "10 s", "laptop": "5 min", "reference": "5 min", "paper": "an hour"},
    arms=("gate_bias",),
    book_scale="reference",
)
CONVOLUTIONAL = Experiment(
    name="highway-conv",
    chapter=CHAPTER,
    question="Do gates help a 19-layer convolutional network?",
    grid=_convolutional,
    cost={"live": "10 s", "laptop": "4 min", "paper": "hours"},
    arms=("gated",),
)
EXPERIMENTS = (DEPTH, ONE_LAYER, BIAS, GATES, CONVOLUTIONAL)


def _best(metric: str, model: str, depth: int) -> Quantity:
    search = ("activation", "gate_bias", "lr", "momentum", "decay")
    return final(metric, model=f"{model}_mlp", depth=depth, search=search)


def _loss_growth(model: str) -> Quantity:
    return lambda runs: _best("train_loss", model, 100)(runs) / _best("train_loss", model, 10)(runs)


def _against_one_layer(depth: int) -> Claim:
    def control(runs: Records, shallow: Records) -> float:
        return _best("train_loss", "highway", 1)(shallow.where(seed=runs[0].config.seed))

    return Claim(
        id=f"highway-{depth}-beats-one-layer",
        kind="question",
        experiment=DEPTH,
        given=ONE_LAYER,
        statement=f"A {depth}-layer highway network reaches a lower training loss than its one "
        "plain layer does alone, with the same search.",
        paper="Not tested: the shallowest network of Srivastava et al. 2015b has ten layers.",
        larger=("one layer", control),
        smaller=(f"highway-{depth}", lambda runs, _: _best("train_loss", "highway", depth)(runs)),
        unit="ratio",
        smallest=1.5,
        precondition=trained("highway-10", model="highway_mlp", depth=10),
        scales=("laptop", "reference"),
    )


def _start(runs: Records) -> int:
    """The starting bias that is nearest to the paper's."""
    return max(runs.values("gate_bias"))


def _gates(runs: Records, name: str) -> np.ndarray:
    return np.array(one(runs, gate_bias=_start(runs)).measured["gates"][name])


def _gates_opened(runs: Records) -> bool:
    survivors = [run for run in runs.where(gate_bias=_start(runs)) if not run.diverged]
    return bool(survivors) and all(
        run.final["train_error"] < 0.05 and max(run.measured["gates"]["mean_gate"]) > 0.01
        for run in survivors
    )


_OPENED = Precondition(
    "the networks trained, to under 5% error, and some layer of each is more than 1% open",
    _gates_opened,
)
_PLAIN_TRAINED = trained("plain-10", model="plain_mlp", depth=10)
_SEARCH = "MNIST, training loss, the best of a 100-run random search"
_TRAINED = "50 layers, MNIST, biases started at −2"
CLAIMS = (
    Claim(
        id="highway-depth-independent",
        experiment=DEPTH,
        statement="A highway network's fit is independent of depth: at 100 layers its training "
        "error is less than one point above that at 10.",
        paper=f"Srivastava et al. 2015b, Figure 1: trains well at every depth to 100 ({_SEARCH}).",
        larger=("highway-10", _best("train_error", "highway", 10)),
        smaller=("highway-100", _best("train_error", "highway", 100)),
        margin=-1.0,
        precondition=trained("highway-10", model="highway_mlp", depth=10),
    ),
    Claim(
        id="depth-hurts-plain-more",
        experiment=DEPTH,
        statement="From 10 to 100 layers, a plain network's best loss grows by a larger factor "
        "than a highway network's.",
        paper="Srivastava et al. 2015b, Figure 1: plain networks do well at 10 and 20 layers, and "
        f"worsen beyond ({_SEARCH}).",
        larger=("plain's factor", _loss_growth("plain")),
        smaller=("highway's", _loss_growth("highway")),
        unit="ratio",
        smallest=2.0,
        precondition=_PLAIN_TRAINED,
    ),
    Claim(
        id="highway-hundredfold",
        experiment=DEPTH,
        statement="At 100 layers, the highway network's training loss is over 100 times lower "
        "than the plain network's.",
        paper=f"Srivastava et al. 2015b, section 3.1: over 100 times lower ({_SEARCH}).",
        larger=("plain-100", _best("train_loss", "plain", 100)),
        smaller=("highway-100", _best("train_loss", "highway", 100)),
        unit="ratio",
        margin=2.0,
        precondition=_PLAIN_TRAINED,
        note="The best of only 32 trials varies greatly from one search to the next",
    ),
    _against_one_layer(10),
    _against_one_layer(100),
    Claim(
        id="gates-must-start-shut",
        kind="question",
        experiment=BIAS,
        statement="A 100-layer highway network fits better from a gate bias of −8 than from −2.",
        paper=f"Not reported: the bias was searched between −10 and −1 ({_SEARCH}).",
        larger=("bias −2", error_or_failure("train_error", depth=100, gate_bias=-2)),
        smaller=("bias −8", error_or_failure("train_error", depth=100, gate_bias=-8)),
        smallest=1.0,
        precondition=trained("highway-10 from −2", depth=10, gate_bias=-2),
    ),
    Claim(
        id="early-layers-matter",
        experiment=GATES,
        statement="Shutting one of the first ten highway layers costs more, on average, than "
        "shutting one of layers 15 to 45.",
        paper="Srivastava et al. 2015b, Figure 4: early lesions hurt, those at 15 to 45 hardly do "
        f"({_TRAINED}, training set).",
        larger=("layers 1–10", lambda runs: _gates(runs, "lesion_error")[:10].mean()),
        smaller=("layers 15–45", lambda runs: _gates(runs, "lesion_error")[14:45].mean()),
        smallest=0.5,
        precondition=_OPENED,
    ),
    Claim(
        id="biases-fall",
        experiment=GATES,
        statement="Training pushes the gate biases further down: their mean, read as an opening "
        "σ(b), ends below its start.",
        paper=f"Srivastava et al. 2015b, Figure 2: most biases fall further ({_TRAINED}).",
        larger=("at the start", lambda runs: 1 / (1 + math.exp(-_start(runs)))),
        smaller=(
            "the trained network",
            lambda runs: 1 / (1 + np.exp(-_gates(runs, "mean_bias").mean())),
        ),
        unit="ratio",
        smallest=1.02,
        precondition=_OPENED,
    ),
    Claim(
        id="gates-help-convolutions",
        experiment=CONVOLUTIONAL,
        statement="A 19-layer convolutional highway network has a lower test error than a plain "
        "one of equal size.",
        paper="Srivastava et al. 2015b: a test error of 7.72% (Highway B, mean of five) against "
        "8.39% for a 19-layer FitNet, which is plain but has a teacher (CIFAR-10, augmented, 2.3M "
        "and 2.5M parameters; chapter 10 explains FitNets).",
        larger=("plain", final("test_error", gated=False, search=("lr",))),
        smaller=("highway", final("test_error", gated=True, search=("lr",))),
        smallest=1.0,
        precondition=trained("the plain network", gated=False),
    ),
)
