"""The tour: one thin network, five shortcuts."""

from itertools import product

from skipnb.datasets import Data
from skipnb.experiments.claims import Claim, final
from skipnb.experiments.experiment import Experiment
from skipnb.models.mlp import SHORTCUTS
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


def _grid(scale: str) -> list[Config]:
    if scale == "live":
        return [playground(50, shortcut, -4) for shortcut in SHORTCUTS]
    return [
        playground(depth, shortcut, bias, seed=seed)
        for depth, shortcut, seed in product(DEPTHS, SHORTCUTS, range(3))
        for bias in (GATE_BIASES if shortcut == "gated" else GATE_BIASES[:1])
    ]


TOUR = Experiment(
    name="tour",
    chapter="00-tour",
    question="What do depth, gate bias and the shortcut do?",
    grid=_grid,
    cost={"live": "10 s", "laptop": "3 min"},
    arms=("shortcut", "depth", "gate_bias"),
)
EXPERIMENTS = (TOUR,)

CLAIMS = (
    Claim(
        id="identity-beats-scaled",
        experiment=TOUR,
        statement="At 100 layers, an identity shortcut fits better than one scaled by 0.5.",
        paper="He et al. 2016, Table 1: 6.61% test error with the identity, above 20% with the "
        "shortcut scaled by 0.5 (ResNet-110, CIFAR-10, median of five).",
        larger=("scaled", final("train_error", depth=100, shortcut="scaled")),
        smaller=("identity", final("train_error", depth=100, shortcut="identity")),
    ),
)
