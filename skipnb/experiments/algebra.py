"""Chapter 3: what a shortcut may do to its input, and what may follow the addition."""

from dataclasses import replace
from itertools import product
from typing import Any

from skipnb.datasets import Data
from skipnb.experiments.claims import Claim, final, trained
from skipnb.experiments.degradation import SHORT_RECIPE, live_size, paper_size, reference_size
from skipnb.experiments.experiment import Experiment, seeds
from skipnb.models.variants import ORDERS, SHORTCUTS
from skipnb.training import Config

CHAPTER = "03-residual-algebra"
ABLATIONS: list[dict[str, Any]] = [
    {"shortcut": shortcut} | ({"gate_bias": bias} if shortcut.endswith("gate") else {})
    for shortcut in SHORTCUTS
    for bias in ((0, -6) if shortcut.endswith("gate") else (None,))
]


def _run(scale: str, model: str, depth: int, seed: int, **options: Any) -> Config:
    if scale in ("laptop", "reference"):
        data = Data("cifar10", train=10_000, test=2500, size=16)
        recipe = replace(SHORT_RECIPE, epochs=6, batch_size=64)
        return Config(model, {"depth": depth, "width": 8} | options, data, recipe, seed=seed)
    base = paper_size(depth, "A", seed) if scale == "paper" else live_size(depth, "A", epochs=2)
    shared = {name: value for name, value in base.options.items() if name != "shortcut"}
    return replace(base, model=model, options=shared | options, measure=())


def _in_full(depth: int, shortcut: str, seed: int) -> Config:
    """With the reference recipe, so that chapter 1's runs serve where the arms are the same."""
    return replace(reference_size(depth, shortcut, seed), measure=(), keep_weights=False)


def _options(scale: str) -> list[Config]:
    if scale == "reference":
        return [_in_full(20, *run) for run in product(("none", "A", "B", "C"), range(5))]
    depths = {"live": [14], "laptop": (8, 20, 56), "paper": (20, 56, 110)}[scale]
    grid = product(depths, ("none", "A", "B", "C"), seeds(scale))
    runs = (_run(scale, "cifar_resnet", d, seed, shortcut=option) for d, option, seed in grid)
    return [replace(run, measure=("responses",)) for run in runs]


def _ablations(scale: str) -> list[Config]:
    if scale == "live":
        arms = ("identity", "both-scaled", "projected")
        return [_run(scale, "resnet_variant", 32, 0, shortcut=arm) for arm in arms]
    depth, count = {"laptop": (56, 3), "reference": (56, 5), "paper": (110, 5)}[scale]
    grid = product(ABLATIONS, range(count))
    return [_run(scale, "resnet_variant", depth, seed, **arm) for arm, seed in grid]


def _gating(scale: str) -> list[Config]:
    wires = [_in_full(56, "A", s) for s in range(5)] if scale != "live" else [live_size(8, "A")]
    gate = {"shortcut": "exclusive-gate", "gate_bias": -6}
    gated = [replace(run, model="resnet_variant", options=run.options | gate) for run in wires]
    return [*wires, *(replace(run, measure=("openings",)) for run in gated)]


def _orders(scale: str) -> list[Config]:
    # New seeds at reference scale, since the laptop runs were what showed the need for ten.
    repeats = {"reference": range(3, 13), "paper": range(5)}.get(scale, seeds(scale))
    grid = product([20] if scale == "live" else (20, 110), ORDERS, repeats)
    return [_run(scale, "resnet_variant", d, seed, order=order) for d, order, seed in grid]


OPTIONS = Experiment(
    name="shortcut-options",
    chapter=CHAPTER,
    question="Should a shortcut pad, project where it must, or project everywhere?",
    grid=_options,
    cost={"live": "10 s", "laptop": "11 min", "reference": "2 hours", "paper": "hours"},
    arms=("shortcut", "depth"),
    book_scale="reference",
)
ABLATION = Experiment(
    name="shortcut-ablations",
    chapter=CHAPTER,
    question="Does scaling, gating, projecting or dropping the shortcut beat leaving it alone?",
    grid=_ablations,
    cost={"live": "15 s", "laptop": "20 min", "reference": "30 min", "paper": "a day"},
    arms=("shortcut", "gate_bias"),
    book_scale="reference",
)
GATING = Experiment(
    name="gated-shortcut",
    chapter=CHAPTER,
    question="Given the time to open, does a highway gate catch up with the identity?",
    grid=_gating,
    cost={"live": "10 s", "reference": "3 hours"},
    arms=("shortcut",),
    book_scale="reference",
)
ORDER = Experiment(
    name="activation-orders",
    chapter=CHAPTER,
    question="Where should the batch norms and ReLUs stand?",
    grid=_orders,
    cost={"live": "15 s", "laptop": "20 min", "reference": "80 min", "paper": "a day"},
    arms=("depth", "order"),
    book_scale="reference",
)
EXPERIMENTS = (OPTIONS, ABLATION, GATING, ORDER)


def _against_identity(name: str, what: str, figure: str, **arm: Any) -> Claim:
    return Claim(
        id=f"identity-beats-{name}",
        experiment=ABLATION,
        statement=f"{what} raises a deep residual network's test error.",
        paper=f"He et al. 2016, Table 1: {figure} against 6.61% ({_PROTOCOL}).",
        larger=("altered", final("test_error", **arm)),
        smaller=("identity", final("test_error", shortcut="identity")),
        smallest=1.0,
        precondition=trained("the identity network", shortcut="identity"),
    )


def _option(name: str, statement: str, figures: str, worse: str, better: str) -> Claim:
    return Claim(
        id=name,
        experiment=OPTIONS,
        statement=f"At 20 layers, {statement}.",
        paper=f"He et al. 2015a, Table 3: {figures} (ResNet-34, ImageNet validation, top-1, ten "
        "crops).",
        larger=(worse, final("test_error", depth=20, shortcut=worse)),
        smaller=(better, final("test_error", depth=20, shortcut=better)),
        smallest=1.0,
        precondition=trained(f"option {worse}", depth=20, shortcut=worse),
    )


def _order(name: str, statement: str, figures: str, worse: str, better: str) -> Claim:
    return Claim(
        id=name,
        experiment=ORDER,
        statement=f"At 110 layers, {statement}.",
        paper=f"He et al. 2016, Table 2: {figures} ({_PROTOCOL}).",
        larger=(worse, final("test_error", depth=110, order=worse)),
        smaller=(better, final("test_error", depth=110, order=better)),
        smallest=1.0,
        precondition=trained("the original network", depth=110, order="original"),
    )


_PROTOCOL = "ResNet-110, CIFAR-10, augmented, 64,000 steps, median of five"
CLAIMS = (
    _option(
        "projection-beats-padding",
        "projecting where the shape changes (B) gives a lower test error than padding with "
        "zeros (A)",
        "24.52% against 25.03%",
        "A",
        "B",
    ),
    _option(
        "more-projections-help",
        "projecting at every block (C) gives a lower test error than only where the shape "
        "changes (B)",
        "24.19% against 24.52%",
        "B",
        "C",
    ),
    _against_identity(
        "halving", "Halving both shortcut and branch", "12.35%", shortcut="both-scaled"
    ),
    Claim(
        id="identity-beats-gating",
        experiment=GATING,
        statement="A highway gate with bias −6 raises a deep residual network's test error.",
        paper=f"He et al. 2016, Table 1: 8.70% against 6.61% ({_PROTOCOL}).",
        larger=("gated", final("test_error", shortcut="exclusive-gate")),
        smaller=("identity", final("test_error", shortcut="A")),
        smallest=1.0,
        precondition=trained("the gated network", shortcut="exclusive-gate"),
    ),
    _against_identity(
        "projection", "A 1×1 convolution on every shortcut", "12.22%", shortcut="projected"
    ),
    _against_identity("dropout", "Dropout on the shortcut", "above 20%", shortcut="dropout"),
    Claim(
        id="open-shortcut-gate-wins",
        experiment=ABLATION,
        statement="A gate on the shortcut alone does better if it starts as nearly the identity.",
        paper=f"He et al. 2016, Table 1: 6.91% from bias −6, 12.86% from 0 ({_PROTOCOL}).",
        larger=("bias 0", final("test_error", shortcut="shortcut-gate", gate_bias=0)),
        smaller=("bias −6", final("test_error", shortcut="shortcut-gate", gate_bias=-6)),
        smallest=1.0,
        precondition=trained("the identity network", shortcut="identity"),
    ),
    _order(
        "preactivation-wins",
        "full pre-activation gives a lower test error than the original block",
        "6.37% against 6.61%",
        "original",
        "full-preactivation",
    ),
    _order(
        "late-normalisation-hurts",
        "batch normalisation after the addition raises the test error",
        "8.17% against 6.61%",
        "bn-after-addition",
        "original",
    ),
    _order(
        "one-signed-branch-hurts",
        "a ReLU before the addition raises the test error",
        "7.84% against 6.61%",
        "relu-before-addition",
        "original",
    ),
)
