"""Chapter 1: a deeper plain network fits its training set worse."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from typing import Any

from skipnb.datasets import Data
from skipnb.experiments.claims import Claim, final, one, trained
from skipnb.experiments.experiment import Experiment
from skipnb.training import Config, Recipe, Records

CHAPTER = "01-degradation"

# He et al. (2015a), section 4.2.
PAPER_RECIPE = Recipe(
    steps=64_000, weight_decay=1e-4, schedule="steps", milestones=(0.5, 0.75), augment=True
)
SHORT_RECIPE = Recipe(epochs=15, weight_decay=1e-4, schedule="one-cycle")
REFERENCE_RECIPE = Recipe(
    epochs=24, nesterov=True, weight_decay=5e-4, schedule="one-cycle", augment=True
)
# The settings that tell the reference networks from their untrained twins.
TRAINED: dict[str, Any] = {"lr": REFERENCE_RECIPE.lr}
UNTRAINED: dict[str, Any] = {"lr": 0.0}


def paper_size(depth: int, shortcut: str, seed: int) -> Config:
    recipe = replace(PAPER_RECIPE, warmup_steps=400 if depth >= 110 else 0)
    options = {"depth": depth, "shortcut": shortcut}
    return Config("cifar_resnet", options, Data("cifar10"), recipe, seed=seed, measure=("flow",))


def reference_size(depth: int, shortcut: str, seed: int) -> Config:
    """The paper's network on all of CIFAR-10, at half the side and a seventh of the steps."""
    options, data = {"depth": depth, "shortcut": shortcut}, Data("cifar10", size=16)
    # Only one network's weights fit in the book, so what later chapters need is measured now.
    measure: tuple[str, ...] = ("flow", "responses", "readouts", "deletions", "transfer")
    measure += () if shortcut == "none" else ("paths", "crops")
    run = Config("cifar_resnet", options, data, REFERENCE_RECIPE, seed=seed, measure=measure)
    return replace(run, keep_weights=(depth, shortcut, seed) == (20, "A", 0))


def borrowed_runs(arms: Iterable[tuple[int, str]], measurement: str) -> list[Config]:
    """Five seeds of reference networks. They are measured as they finish, so none trains again."""
    runs = (reference_size(*arm, seed) for arm, seed in product(arms, range(5)))
    return [replace(run, measure=(measurement,), keep_weights=False) for run in runs]


def untrained_runs(arms: Iterable[tuple[int, str]], measurement: str) -> list[Config]:
    """The same networks as they start. Fifty steps at a rate of 0 settle their batch statistics."""
    data = Data("cifar10", size=16, train=50 * REFERENCE_RECIPE.batch_size, test=2048)
    recipe = replace(REFERENCE_RECIPE, epochs=1, **UNTRAINED)
    return [replace(run, data=data, recipe=recipe) for run in borrowed_runs(arms, measurement)]


def _laptop_size(depth: int, shortcut: str, seed: int) -> Config:
    data = Data("cifar10", train=20_000, size=16)
    options = {"depth": depth, "shortcut": shortcut, "width": 8}
    return Config("cifar_resnet", options, data, SHORT_RECIPE, seed=seed, measure=("flow",))


def live_size(depth: int, shortcut: str, seed: int = 0, epochs: int = 4, lr: float = 0.1) -> Config:
    data = Data("fashion-mnist-sample", size=14)
    options = {"depth": depth, "shortcut": shortcut, "width": 8, "in_channels": 1}
    recipe = replace(SHORT_RECIPE, epochs=epochs, batch_size=64, lr=lr)
    return Config("cifar_resnet", options, data, recipe, seed=seed)


def _degradation(scale: str) -> list[Config]:
    if scale == "live":
        grid = product((8, 32), ("none", "A"))
        return [replace(live_size(*arm), keep_weights=True) for arm in grid]
    if scale == "laptop":
        return [_laptop_size(*run) for run in product((8, 20, 32, 56), ("none", "A"), range(3))]
    if scale == "reference":
        return [reference_size(*run) for run in product((8, 20, 56), ("none", "A"), range(5))]
    return [paper_size(*run) for run in product((20, 32, 44, 56, 110), ("none", "A"), range(3))]


def _full_size(scale: str) -> list[Config]:
    if scale == "live":
        return [live_size(*arm, epochs=1) for arm in product((8, 20), ("none", "A"))]
    return [paper_size(*run) for run in product((20, 56), ("none", "A"), range(5))]


def _controls(scale: str) -> list[Config]:
    if scale == "live":
        return [live_size(*run) for run in product((8, 32), ["none"], [0], [4], (0.03, 0.3))]
    grid = product((8, 32), ["none"], range(5), (4, 12), (0.01, 0.03, 0.1, 0.3))
    return [live_size(*run) for run in grid]


def _adam(scale: str) -> list[Config]:
    count, rates = (1, [0.01]) if scale == "live" else (5, (0.001, 0.003, 0.01, 0.03, 0.1))
    grid = product((8, 32), range(count), rates)
    runs = (live_size(depth, "none", seed, lr=lr) for depth, seed, lr in grid)
    return [replace(run, recipe=replace(run.recipe, optimiser="adamw")) for run in runs]


def _resnet20(scale: str) -> list[Config]:
    if scale == "live":
        return [live_size(20, "A")]
    config = replace(paper_size(20, "A", seed=0), measure=(), keep_weights=True)
    if scale == "paper":
        return [config]
    recipe = replace(SHORT_RECIPE, epochs=30, lr=0.3, augment=True)
    return [replace(config, recipe=recipe)]


DEGRADATION = Experiment(
    name="degradation",
    chapter=CHAPTER,
    question="Do deeper plain networks fit worse, and do shortcuts mend it?",
    grid=_degradation,
    cost={"live": "15 s", "laptop": "35 min", "reference": "6 hours", "paper": "hours"},
    arms=("shortcut", "depth"),
    book_scale="reference",
)
FULL_SIZE = Experiment(
    name="degradation-full-size",
    chapter=CHAPTER,
    question="Is the same true with the paper's own images and recipe?",
    grid=_full_size,
    cost={"live": "5 s", "paper": "45 min"},
    arms=("shortcut", "depth"),
    book_scale="paper",
)
CONTROLS = Experiment(
    name="degradation-controls",
    chapter=CHAPTER,
    question="Does another learning rate, or three times the training, cure it?",
    grid=_controls,
    cost={"live": "15 s", "laptop": "7 min"},
    arms=("depth", "epochs", "lr"),
)
ADAM = Experiment(
    name="degradation-adam",
    chapter=CHAPTER,
    question="Does an optimiser that ignores the gradient's size cure it?",
    grid=_adam,
    cost={"live": "10 s", "laptop": "3 min"},
    arms=("depth", "lr"),
)
RESNET20 = Experiment(
    name="resnet20",
    chapter=CHAPTER,
    question="Does our ResNet-20 reach the paper's error at full size?",
    grid=_resnet20,
    cost={"live": "5 s", "laptop": "an hour", "paper": "minutes"},
    arms=("depth",),
)
EXPERIMENTS = (DEGRADATION, FULL_SIZE, CONTROLS, ADAM, RESNET20)


def _weakest_backward_gain(runs: Records) -> float:
    """Over all epochs, the least ratio of the gradient at the stem to that at the last block."""
    run = one(runs, depth=56, shortcut="none")
    return min(flow["gradient"][0] / flow["gradient"][-1] for flow in run.measured["flow"])


def _depth_claims(experiment: Experiment, suffix: str = "", where: str = "") -> list[Claim]:
    """The paper's four findings, put to one study."""

    def claim(name: str, statement: str, paper: str, metric: str, *arms: str) -> Claim:
        larger, smaller = ((arm, final(metric, **_ARMS[arm])) for arm in arms)
        baseline = "plain-20" if arms[0].startswith("plain") else "ResNet-20"
        return Claim(
            id=name + suffix,
            experiment=experiment,
            statement=f"{statement}{where}.",
            paper=f"He et al. 2015a, {paper} ({_PROTOCOL}).",
            larger=larger,
            smaller=smaller,
            smallest=1.0,
            precondition=trained(baseline, **_ARMS[baseline]),
        )

    return [
        claim(
            "degradation",
            "A 56-layer plain network has a higher training error than a 20-layer one",
            "Figures 1 and 6: higher throughout; curves only",
            *("train_error", "plain-56", "plain-20"),
        ),
        claim(
            "shortcuts-help",
            "At 56 layers, shortcuts lower the test error, with no added parameter",
            "Table 6: ResNet-56 6.97%; plain-56 above it in Figure 6",
            *("test_error", "plain-56", "ResNet-56"),
        ),
        claim(
            "residual-depth-fits",
            "With shortcuts, 56 layers reach a lower training error than 20",
            "Figure 6: lower with depth; curves only",
            *("train_error", "ResNet-20", "ResNet-56"),
        ),
        claim(
            "residual-depth-generalises",
            "With shortcuts, 56 layers reach a lower test error than 20",
            "Table 6: 8.75% at 20 layers, 6.97% at 56",
            *("test_error", "ResNet-20", "ResNet-56"),
        ),
    ]


_ARMS = {
    f"{name}-{depth}": {"depth": depth, "shortcut": shortcut}
    for name, shortcut in (("plain", "none"), ("ResNet", "A"))
    for depth in (20, 56)
}
_PROTOCOL = "CIFAR-10, 32×32, augmented, 64,000 steps"
CLAIMS = (
    *_depth_claims(DEGRADATION),
    Claim(
        id="gradient-survives",
        experiment=DEGRADATION,
        statement="The 56-layer plain network's gradient does not vanish: at every epoch it is "
        "larger at the first layer than at the last block.",
        paper="He et al. 2015a, section 4.1: gradient norms healthy with batch normalisation; no "
        "figure given (ImageNet, plain networks of 18 and 34 layers).",
        larger=("the lowest first ÷ last", _weakest_backward_gain),
        smaller=("equal sizes", lambda runs: 1.0),
        unit="ratio",
        smallest=2.0,
        precondition=trained("plain-20", **_ARMS["plain-20"]),
    ),
    Claim(
        id="tuning-does-not-cure",
        kind="question",
        experiment=CONTROLS,
        statement="With the best of four learning rates each, a 32-layer plain network still fits "
        "worse than an 8-layer one.",
        paper="Not tested: He et al. 2015a give every depth one rate, 0.1 (at 110 layers, after "
        "a warm-up).",
        larger=("plain-32", final("train_error", depth=32, epochs=4, search=("lr",))),
        smaller=("plain-8", final("train_error", depth=8, epochs=4, search=("lr",))),
        smallest=1.0,
        precondition=trained("plain-8", depth=8, epochs=4),
    ),
    Claim(
        id="patience-does-not-cure",
        experiment=CONTROLS,
        statement="Trained three times as long, each at its best rate, a 32-layer plain network "
        "still fits worse than an 8-layer one.",
        paper="He et al. 2015a, footnote 3: degradation remained with three times the iterations; "
        "no figure given (ImageNet).",
        larger=("plain-32", final("train_error", depth=32, epochs=12, search=("lr",))),
        smaller=("plain-8", final("train_error", depth=8, epochs=12, search=("lr",))),
        smallest=1.0,
        precondition=trained("plain-8", depth=8, epochs=12),
    ),
    Claim(
        id="adam-does-not-cure",
        kind="question",
        experiment=ADAM,
        statement="With Adam, whose steps do not depend on the gradient's size, and the best of "
        "five rates each, a 32-layer plain network still fits worse than an 8-layer one.",
        paper="Not tested: He et al. 2015a train only with SGD.",
        larger=("plain-32", final("train_error", depth=32, search=("lr",))),
        smaller=("plain-8", final("train_error", depth=8, search=("lr",))),
        smallest=1.0,
        precondition=trained("plain-8", depth=8),
    ),
    *_depth_claims(FULL_SIZE, "-at-full-size", ", under the paper's own recipe"),
)
