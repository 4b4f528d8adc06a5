"""The tour: one thin network, five shortcuts."""

from itertools import product
from typing import Any

from skipnb.datasets import Data
from skipnb.experiments.claims import Claim, Precondition, final
from skipnb.experiments.experiment import Experiment
from skipnb.models.mlp import SHORTCUTS
from skipnb.playground import stored
from skipnb.training import Config, Recipe

DEPTHS = (2, 5, 10, 20, 50, 100)
GATE_BIASES = (-8, -6, -4, -2, 0, 2)


def playground(depth: int, shortcut: str, gate_bias: float = -2, *, seed: int = 0) -> Config:
    """The `Config` behind one state of the tour's controls.

    Args:
        depth: The number of hidden layers.
        shortcut: As for `models.shortcut_mlp`.
        gate_bias: The gates' first bias. Only the "gated" shortcut uses it.
        seed: The run's seed.
    """
    options: dict = {"depth": depth, "shortcut": shortcut}
    if shortcut == "gated":
        options["gate_bias"] = gate_bias
    recipe = Recipe(epochs=8, lr=0.01, schedule="one-cycle")
    return Config("shortcut_mlp", options, Data("mnist-sample", flat=True), recipe, seed=seed)


def in_browser(depth: int, shortcut: str, gate_bias: float = -2) -> dict[str, Any]:
    """The run that `playground` gives, in the terms of the site's own trainer.

    Args:
        depth, shortcut, gate_bias: As for `playground`.
    """
    config = playground(depth, shortcut, gate_bias)
    recipe, (_, steps) = config.recipe, config.recipe.length(len(stored("digits").x))
    network = {"depth": depth, "width": 50, "shortcut": shortcut, "bias": gate_bias, "scale": 1}
    layers = {"task": "digits", "norm": "none", "activation": "tanh", "optimiser": "sgd"}
    length = {"epochs": recipe.epochs, "steps": steps, "batch": recipe.batch_size}
    return network | layers | length | {"rate": recipe.lr}


def _grid(scale: str) -> list[Config]:
    if scale == "live":
        return [playground(50, shortcut, -4) for shortcut in SHORTCUTS]
    seeds = range(3 if scale == "laptop" else 5)
    return [
        playground(depth, shortcut, bias, seed=seed)
        for depth, shortcut, seed in product(DEPTHS, SHORTCUTS, seeds)
        for bias in (GATE_BIASES if shortcut == "gated" else GATE_BIASES[:1])
    ]


TOUR = Experiment(
    name="tour",
    chapter="00-tour",
    question="What do depth, gate bias and the shortcut do?",
    grid=_grid,
    cost={"live": "10 s", "laptop": "3 min", "reference": "5 min"},
    arms=("shortcut", "depth", "gate_bias"),
    book_scale="reference",
)
EXPERIMENTS = (TOUR,)


def _fits_when_shallow(**settings: object) -> Precondition:
    """Else a failure at 100 layers might be the recipe's fault, and not the depth's."""
    return Precondition(
        "at 10 layers, the network that should fail at 100 gets under 20% of its training digits "
        "wrong",
        lambda runs: runs.where(depth=10, **settings).final("train_error").mean() < 0.2,
    )


_SMALLEST = 5.0  # points: these claims are about failing to learn, not about fine differences
_HE = "ResNet-110, CIFAR-10, median of five"

CLAIMS = (
    Claim(
        id="thin-plain-degrades",
        experiment=TOUR,
        statement="A thin plain network fits its training digits worse at 100 layers than at 10.",
        paper="Srivastava et al. 2015b, Figure 1: plain networks do well at 10 and 20 layers, and "
        "worsen beyond (MNIST, training loss, a search of 100 runs at each depth).",
        smallest=_SMALLEST,
        precondition=_fits_when_shallow(shortcut="none"),
        larger=("100 layers", final("train_error", depth=100, shortcut="none")),
        smaller=("10 layers", final("train_error", depth=10, shortcut="none")),
    ),
    Claim(
        id="identity-beats-none",
        experiment=TOUR,
        statement="At 100 layers, an identity shortcut fits better than no shortcut.",
        paper="He et al. 2016, Table 1: 6.61% test error with the identity, above 20% with no "
        f"shortcut ({_HE}).",
        smallest=_SMALLEST,
        precondition=_fits_when_shallow(shortcut="none"),
        larger=("none", final("train_error", depth=100, shortcut="none")),
        smaller=("identity", final("train_error", depth=100, shortcut="identity")),
    ),
    Claim(
        id="identity-beats-scaled",
        experiment=TOUR,
        statement="At 100 layers, an identity shortcut fits better than one scaled by 0.5.",
        paper="He et al. 2016, Table 1: 6.61% test error with the identity, above 20% with the "
        f"shortcut scaled by 0.5 ({_HE}).",
        smallest=_SMALLEST,
        precondition=_fits_when_shallow(shortcut="scaled"),
        larger=("scaled", final("train_error", depth=100, shortcut="scaled")),
        smaller=("identity", final("train_error", depth=100, shortcut="identity")),
    ),
    Claim(
        id="tight-gates-beat-leaky",
        experiment=TOUR,
        statement="At 100 layers, gates that start at a bias of −6 fit better than gates at −2.",
        paper="He et al. 2016, Table 1: 8.70% test error with gates that start at −6, above 20% "
        f"with any start from 0 to −5 ({_HE}).",
        smallest=_SMALLEST,
        precondition=_fits_when_shallow(shortcut="gated", gate_bias=-2),
        larger=("bias −2", final("train_error", depth=100, shortcut="gated", gate_bias=-2)),
        smaller=("bias −6", final("train_error", depth=100, shortcut="gated", gate_bias=-6)),
    ),
)
