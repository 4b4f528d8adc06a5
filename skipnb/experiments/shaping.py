"""Chapter 9: plain networks that are helped to train, by their start or by branches."""

from itertools import product

from skipnb.datasets import Data
from skipnb.experiments import painting
from skipnb.experiments.claims import Claim, final, trained
from skipnb.experiments.degradation import REFERENCE_RECIPE
from skipnb.experiments.depth import CHAPTER
from skipnb.experiments.experiment import Experiment
from skipnb.experiments.study import Study, experiments_of
from skipnb.models.beyond.coordinates import coordinate_mlp
from skipnb.models.tailored import tailored_mlp
from skipnb.training import Config

_CIFAR = Data("cifar10", size=16)


def _painters() -> dict[str, Config]:
    def painter(model: object, depth: int, **options: str) -> Config:
        sizes = {"depth": depth, "width": 32}
        return Config(model, sizes | options, painting.DATA, painting.RECIPE)

    return {
        "two layers": painter(coordinate_mlp, 2, merge="none"),
        "plain": painter(coordinate_mlp, 48, merge="none"),
        "tailored": painter(tailored_mlp, 48),
        "residual": painter(coordinate_mlp, 48, merge="residual"),
    }


def _repvgg(scale: str) -> list[Config]:
    options = {"layers": (8, 7, 7), "widths": (16, 32, 64), "first_stride": 1, "num_classes": 10}
    return [
        Config("repvgg", options | {"branches": branches}, _CIFAR, REFERENCE_RECIPE, seed=seed)
        for seed, branches in product(range(5), (True, False))
    ]


TAILORED = Study(
    name="tailored-rectifiers",
    chapter=CHAPTER,
    question="Can 48 plain layers be made to train as well as residual ones?",
    define=_painters,
    settings=("depth", "merge"),
    rates=(0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3),
    validation=2000,
    seeds=8,
    cost=("6 min", "5 min"),
)
REPVGG = Experiment(
    name="repvgg-22",
    chapter=CHAPTER,
    question="At RepVGG's own 22 layers, do branches that can be merged away help in training?",
    grid=_repvgg,
    cost={"reference": "1 hour"},
    arms=("branches",),
    book_scale="reference",
)
EXPERIMENTS = (*experiments_of(TAILORED), REPVGG)

_NEEDS_DEPTH = TAILORED.beats(
    "The task needs depth: 48 residual layers leave less unexplained than two plain ones",
    "residual",
    than="two layers",
)
_ZHANG = "Zhang et al. 2022 (ImageNet, 50 and 101 layers, no normalisation)"
CLAIMS = (
    TAILORED.claim(
        "tailored-rectifiers-help",
        "At 48 plain layers, tailored rectifiers and orthogonal weights paint a photograph better "
        "than ReLUs and He's start.",
        paper=f"{_ZHANG}: far better than with ReLUs.",
        larger="plain",
        smaller="tailored",
        precondition=_NEEDS_DEPTH,
        smallest=2.0,
    ),
    TAILORED.claim(
        "a-gap-remains",
        "A residual network of that depth paints better still.",
        paper=f"{_ZHANG}: a gap of a few points remains with SGD, and less with K-FAC.",
        larger="tailored",
        smaller="residual",
        precondition=_NEEDS_DEPTH,
        smallest=2.0,
    ),
    Claim(
        id="mergeable-branches-help-at-22",
        experiment=REPVGG,
        statement="On all of CIFAR-10, 22 plain layers trained with RepVGG's branches have a lower "
        "test error than those trained without.",
        paper="Ding et al. 2021: trained with them, RepVGG-B0 has 75.14% top-1 accuracy, "
        "against 72.39% without (Table 6; ImageNet, 120 epochs).",
        larger=("without", final("test_error", branches=False)),
        smaller=("with", final("test_error", branches=True)),
        precondition=trained("The network without branches", branches=False),
    ),
)
