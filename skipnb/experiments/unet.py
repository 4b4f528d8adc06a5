"""Chapter 6: what a U-Net's skips carry, and what the rest of its method adds."""

from dataclasses import replace
from itertools import product
from typing import Any

from skipnb.datasets import Data
from skipnb.experiments.claims import Claim, Quantity, one
from skipnb.experiments.experiment import Experiment
from skipnb.training import Config, Recipe, Records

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


def _run(data: Data | str, arm: str, seed: int = 0, **recipe: Any) -> Config:
    model = ARMS[arm].get("model", "unet")
    options = SMALL_UNET | ARMS[arm] if model == "unet" else {}
    data = Data(data) if isinstance(data, str) else data
    return Config(model, options, data, replace(RECIPE, **recipe), seed=seed, measure=("masks",))


def _live(arm: str, **recipe: Any) -> Config:
    return replace(_run("nuclei-sample", arm, epochs=1, tile=48, **recipe), keep_weights=True)


def _membranes(scale: str) -> list[Config]:
    if scale == "live":
        return [_live("all skips"), _live("no skips")]
    if scale == "laptop":
        return [_run("isbi2012", arm, seed) for arm, seed in product(ARMS, range(3))]
    cuts = ((), (0, 1, 2, 3), (0,), (1,), (2,), (3,))
    arms: list[dict[str, Any]] = [{"cut": cut} for cut in cuts]
    arms.append({"merge": "add"})
    return [
        Config("unet", options, Data("isbi2012"), PAPER_RECIPE, seed=seed, measure=("masks",))
        for options, seed in product(arms, range(3))
    ]


def _nuclei(scale: str) -> list[Config]:
    if scale == "live":
        return [_live("all skips"), _live("all skips", border_weight=10)]
    runs = [_run("dsb2018", arm, seed) for arm, seed in product(ARMS, range(3))]
    runs += [_run("dsb2018", "all skips", seed, border_weight=10) for seed in range(3)]
    return [replace(run, keep_weights=run.seed == 0) for run in runs]


def _augmentation(scale: str) -> list[Config]:
    arms: list[dict[str, Any]] = [{"augment": False, "elastic": 0}, {"elastic": 0}, {}]
    if scale == "live":
        return [_live("all skips", **arm) for arm in arms]
    one_section = Data("isbi2012", train=1)
    return [_run(one_section, "all skips", seed, **arm) for arm, seed in product(arms, range(3))]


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
EXPERIMENTS = (MEMBRANES, NUCLEI, AUGMENTATION)


def _score(name: str, view: str = "single", **settings: Any) -> Quantity:
    def score(runs: Records) -> float:
        arm = dict(settings)
        if arm.get("cut") == ARMS["no skips"]["cut"]:  # the paper's network has a fourth level
            arm["cut"] = tuple(range(runs.where(model="unet")[0].config.setting("levels")))
        scores = one(runs, **arm).measured["masks"][view]
        return scores[name] / scores["true_objects"] if name == "merged" else scores[name]

    return score


def _duel(experiment: Experiment, score: str, larger: str, smaller: str) -> dict[str, Any]:
    sides = {"larger": larger, "smaller": smaller}
    unweighted: dict[str, Any] = {"border_weight": 0} if experiment is NUCLEI else {}
    scores = {side: (arm, _score(score, **ARMS[arm], **unweighted)) for side, arm in sides.items()}
    return {"experiment": experiment, **scores}


_NO_ABLATION = "Not tested: Ronneberger et al. 2015 train no network with other skips."
_WHOLE = ARMS["all skips"]
CLAIMS = (
    Claim(
        id="skips-find-membranes",
        kind="question",
        statement="At matched size, skips raise a U-Net's IoU on membranes.",
        paper=_NO_ABLATION,
        **_duel(MEMBRANES, "background_iou", "all skips", "no skips"),
    ),
    Claim(
        id="skips-find-nuclei",
        kind="question",
        statement="At matched size, skips raise a U-Net's IoU on nuclei.",
        paper=_NO_ABLATION,
        **_duel(NUCLEI, "iou", "all skips", "no skips"),
    ),
    Claim(
        id="top-skip-matters-most",
        kind="question",
        statement="On nuclei, cutting the full-resolution skip costs more IoU than cutting the "
        "lowest one.",
        paper=_NO_ABLATION,
        **_duel(NUCLEI, "iou", "lowest cut", "top cut"),
    ),
    Claim(
        id="adding-skips-suffices",
        kind="question",
        statement="On membranes, adding the skips costs less than one point of IoU against "
        "concatenating them.",
        paper=_NO_ABLATION,
        margin=-1,
        **_duel(MEMBRANES, "background_iou", "added", "all skips"),
    ),
    Claim(
        id="unet-beats-window",
        statement="On membranes, a U-Net has a lower pixel error than a sliding-window classifier.",
        paper="Ronneberger et al. 2015, Table 1: 6.11% against 6.13% (the challenge's test set and "
        "its own pixel error; seven rotations averaged).",
        scales=("laptop",),
        **_duel(MEMBRANES, "pixel_error", "sliding window", "all skips"),
    ),
    Claim(
        id="rotations-help",
        kind="question",
        experiment=MEMBRANES,
        statement="Averaging over four rotations raises the IoU on membranes.",
        paper="Not tested: Ronneberger et al. 2015 report only the average over seven rotations.",
        larger=("four rotations", _score("background_iou", "rotated", **_WHOLE)),
        smaller=("one view", _score("background_iou", **_WHOLE)),
    ),
    Claim(
        id="border-weights-separate",
        kind="question",
        experiment=NUCLEI,
        statement="The border weights lower the share of nuclei that are merged with a neighbour.",
        paper="Not tested: Ronneberger et al. 2015 always use them (w₀ = 10, σ ≈ 5).",
        larger=("without", _score("merged", border_weight=0, **_WHOLE)),
        smaller=("with", _score("merged", border_weight=10)),
    ),
    Claim(
        id="elastic-deformation-helps",
        kind="question",
        experiment=AUGMENTATION,
        statement="With one labelled section, elastic deformation raises the IoU on membranes "
        "above what rotations and mirroring give.",
        paper="Not tested: Ronneberger et al. 2015 call it key, and give no run without it.",
        larger=("deformed too", _score("background_iou", elastic=RECIPE.elastic)),
        smaller=("turned only", _score("background_iou", augment=True, elastic=0)),
        note="So small and brief a run hardly overfits, which leaves augmentation little to cure",
    ),
)
