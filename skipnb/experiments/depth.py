"""Chapter 9: branches that merge away, and networks whose paths differ in depth."""

from dataclasses import replace
from itertools import product

from skipnb.datasets import Data
from skipnb.experiments.claims import Claim, Precondition, Quantity, final
from skipnb.experiments.degradation import SHORT_RECIPE
from skipnb.experiments.experiment import Experiment, seeds
from skipnb.training import Config, Recipe, Record, Records

CHAPTER = "09-variable-depth"
TARGETS = (1, 2, 4, 8)
CONTROLLED = 2  # the NAPL at which the controls are run
# A layer's one slope meets the resistance of all its channels, so it needs a harder pull. In a
# trial on another seed, both reached an NAPL of 1 by the middle of the run.
_PENALTY = {"channel": 0.05, "layer": 0.2, "released": 0.2}
_DATA = {
    "live": Data("fashion-mnist-sample", size=8, train=2048, test=512),
    "laptop": Data("cifar10", size=12, train=8192, test=4000),
}
_USUAL = Recipe(epochs=4, batch_size=64, lr=0.05, schedule="one-cycle")
_STRONG = Recipe(epochs=12, batch_size=64, lr=0.01, optimiser="adamw", schedule="cosine")


def _repvgg(scale: str) -> list[Config]:
    live = scale == "live"
    options = {"layers": (3, 5, 5), "widths": (8, 16, 32), "first_stride": 1, "num_classes": 10}
    options["in_channels"] = 1 if live else 3
    recipe = replace(SHORT_RECIPE, epochs=3 if live else 6, batch_size=64)
    return [
        Config("repvgg", options | {"branches": b}, _DATA[scale], recipe, seed=s, keep_weights=live)
        for s, b in product(seeds(scale, 5), [True] if live else [True, False])
    ]


def _extraction(
    scale: str, seed: int, by: str, target: int, recipe: Recipe = _USUAL, shortcut: str = "none"
) -> Config:
    live = scale == "live"
    options = {"depth": 8 if live else 14, "shortcut": shortcut, "width": 8}
    options["in_channels"] = 1 if live else 3
    first = replace(SHORT_RECIPE, epochs=3 if live else 10, batch_size=64)
    start = Config("cifar_resnet", options, _DATA[scale], first, seed=seed)
    recipe = replace(recipe, penalty=_PENALTY[by] * (3 if live else 1))
    options |= {"by": by, "target": target}
    run = Config("linearised_resnet", options, _DATA[scale], recipe, seed=seed, start=start)
    return replace(run, measure=("slopes",))


def _linearisation(scale: str) -> list[Config]:
    grains = ("channel", "layer")
    if scale == "live":
        return [_extraction(scale, 0, by, CONTROLLED) for by in grains]
    runs = []
    for seed in seeds(scale, 4):
        runs += [_extraction(scale, seed, *arm) for arm in product(grains, TARGETS)]
        runs += [_extraction(scale, seed, by, CONTROLLED, shortcut="A") for by in grains]
        runs.append(_extraction(scale, seed, "released", CONTROLLED))
        runs.append(_extraction(scale, seed, "channel", CONTROLLED, _STRONG))
        restarts = (replace(_STRONG, restart=restart) for restart in range(5))
        runs += [_extraction(scale, seed, "layer", CONTROLLED, recipe) for recipe in restarts]
    return runs


def _penalty_sweep(scale: str) -> list[Config]:
    """The paper's own protocol: no target, so the penalty decides the NAPL."""
    penalties = {"channel": (0.008, 0.014, 0.025, 0.05), "layer": (0.04, 0.06, 0.1, 0.2)}
    runs = []
    for seed, by in product(seeds(scale), penalties):
        run = _extraction(scale, seed, by, 0)
        chosen = penalties[by][3 if scale == "live" else 0 :]
        runs += [replace(run, recipe=replace(_USUAL, penalty=penalty)) for penalty in chosen]
    return runs


REPVGG = Experiment(
    name="repvgg",
    chapter=CHAPTER,
    question="Do branches that can be merged away still help in training?",
    grid=_repvgg,
    cost={"live": "5 s", "laptop": "2 min"},
    arms=("branches",),
)
LINEARISATION = Experiment(
    name="linearisation",
    chapter=CHAPTER,
    question="At equal mean depth, do paths of many depths beat paths of one?",
    grid=_linearisation,
    cost={"live": "10 s", "laptop": "17 min"},
    arms=("shortcut", "optimiser", "by", "target"),
)
SWEEP = Experiment(
    name="linearisation-sweep",
    chapter=CHAPTER,
    question="Is the answer the same when the penalty alone decides the depth?",
    grid=_penalty_sweep,
    cost={"live": "5 s", "laptop": "5 min"},
    arms=("by", "penalty"),
)
EXPERIMENTS = (REPVGG, LINEARISATION, SWEEP)


def final_napl(run: Record) -> float:
    """The normalised average path length (NAPL) at the end of training.

    Args:
        run: A record that measured "slopes".
    """
    return run.measured["slopes"][-1]["napl"]


def _depth_matters(runs: Records) -> bool:
    usual = runs.where(by="layer", shortcut="none", optimiser="sgd")
    shallow, deep = (usual.where(target=t).final("test_error").mean() for t in (1, max(TARGETS)))
    return shallow - deep > 0.1


def _controlled(by: str, shortcut: str = "none") -> Quantity:
    return final("test_error", by=by, target=CONTROLLED, optimiser="sgd", shortcut=shortcut)


def _gap(shortcut: str) -> Quantity:
    def gap(runs: Records) -> float:
        layer, channel = (_controlled(by, shortcut) for by in ("layer", "channel"))
        return layer(runs) - channel(runs)

    return gap


_PAPER = "Ali Mehmeti-Göpel and Wand 2025 (known from summaries)"
PAPERS_RESULT = (
    f"{_PAPER}: lower below an NAPL of about 12 (RepVGG-A2, ImageNet, ten epochs of "
    "linearisation, one run), and at lower thresholds on CIFAR."
)
_DEPTH_MATTERS = Precondition(
    "Depth matters here: the test error is ten points higher at an NAPL of 1 than of 8 (a "
    "condition set after these runs)",
    _depth_matters,
)
CLAIMS = (
    Claim(
        id="mergeable-branches-help",
        experiment=REPVGG,
        statement="A plain network trained with RepVGG's branches has a lower test error than one "
        "trained without them.",
        paper="Ding et al. 2021: trained with them, RepVGG-B0 has 75.14% top-1 accuracy, "
        "against 72.39% without (Table 6; ImageNet, 120 epochs).",
        larger=("without", final("test_error", branches=False)),
        smaller=("with", final("test_error", branches=True)),
    ),
    Claim(
        id="variable-depth-wins",
        experiment=LINEARISATION,
        statement="At an NAPL of 2, a network linearised by channel has a lower test error than "
        "one linearised by layer.",
        paper=PAPERS_RESULT,
        larger=("by layer", _controlled("layer")),
        smaller=("by channel", _controlled("channel")),
        precondition=_DEPTH_MATTERS,
    ),
    Claim(
        id="variable-depth-wins-at-equal-parameters",
        experiment=LINEARISATION,
        statement="At an NAPL of 2, it wins even if the layer-wise network gets a slope for every "
        "channel.",
        paper=f"{_PAPER}: tested with parameter-matched and later-released variants.",
        larger=("released", _controlled("released")),
        smaller=("by channel", _controlled("channel")),
        precondition=_DEPTH_MATTERS,
    ),
    Claim(
        id="shortcuts-close-the-gap",
        experiment=LINEARISATION,
        statement="The advantage of linearising by channel is smaller when the start is a ResNet.",
        paper=f"{_PAPER}: starting from ResNet-56 mostly removes it (CIFAR).",
        larger=("from plain", _gap("none")),
        smaller=("from a ResNet", _gap("A")),
        precondition=_DEPTH_MATTERS,
    ),
)
