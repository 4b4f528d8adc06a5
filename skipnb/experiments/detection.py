"""Chapter 12: what ImageNet's weights and the pyramid's skips are worth to Faster R-CNN."""

from collections.abc import Callable
from statistics import fmean

from skipnb.datasets import Data
from skipnb.experiments.claims import Claim, Precondition
from skipnb.experiments.experiment import Experiment
from skipnb.experiments.study import Study, experiments_of
from skipnb.experiments.transfer import CHAPTER
from skipnb.models.two_stage import faster_rcnn
from skipnb.training import Config, Recipe, Record, Records

PLATELETS, WHITE_CELLS = 1, 3
FULL, CUT, RANDOM = "ImageNet", "ImageNet, no laterals", "random"


def _detector(data: str, epochs: int, **options: int) -> Config:
    recipe = Recipe(
        epochs=epochs,
        batch_size=4,
        lr=0.001,
        optimiser="adamw",
        weight_decay=0.05,
        schedule="one-cycle",
        augment=True,
    )
    return Config(faster_rcnn, options, Data(data), recipe, measure=("objects",))


NUCLEI = Experiment(
    name="faster-rcnn-nuclei",
    chapter=CHAPTER,
    question="What does Faster R-CNN find in the shipped picture of nuclei?",
    grid=lambda _: [
        _detector("nuclei-boxes-sample", 12, classes=1, laterals=laterals)
        for laterals in (True, False)
    ],
    cost={"laptop": "2 min"},
    arms=("laterals",),
)
BLOOD = Study(
    name="faster-rcnn",
    chapter=CHAPTER,
    question="Do pretraining and lateral connections help Faster R-CNN to find blood cells?",
    define=lambda: {
        start + cut: _detector("blood-cells", 8, imagenet=start == FULL, laterals=not cut)
        for start in (FULL, RANDOM)
        for cut in ("", ", no laterals")
    },
    settings=("imagenet", "laterals"),
    rates=(0.0003, 0.001, 0.003, 0.01),
    validation=87,
    seeds=5,
    tuning_seeds=1,
    cost=("25 min", "50 min"),
    mixed_precision=True,
)
EXPERIMENTS = (NUCLEI, *experiments_of(BLOOD))


def precision(run: Record, kind: int | None = None) -> float:
    """Over COCO's ten overlaps: of one class, or the mean of all."""
    by_class = run.measured["objects"]["ap"]
    return fmean(by_class[str(kind)] if kind else map(fmean, by_class.values()))


def _gain_from_laterals(kind: int) -> Callable[[Records], float]:
    full, cut = (BLOOD.quantity(arm, lambda run: precision(run, kind))[1] for arm in (FULL, CUT))
    return lambda runs: full(runs) - cut(runs)


def _detects(arm: str) -> Precondition:
    def met(records: Records) -> bool:
        scores = (run.measured["objects"]["ap"].values() for run in BLOOD.runs(arm, records))
        return fmean(ap[0] for by_class in scores for ap in by_class) > 0.5

    return Precondition(f"“{arm}” trained: its mAP at an overlap of 0.5 is over 50%", met)


_COCO = "ResNet-50, COCO validation, fixed proposals, mAP over 0.5 to 0.95"
CLAIMS = (
    BLOOD.claim(
        "laterals-help-detection",
        "From ImageNet's weights, Faster R-CNN has a higher mAP on blood cells with the pyramid's "
        "lateral connections than without.",
        paper=f"Lin et al. 2017, Table 2: 33.9 against 31.3 (Fast R-CNN, {_COCO}).",
        larger=FULL,
        smaller=CUT,
        read=precision,
        smallest=1.0,
        precondition=_detects(FULL),
    ),
    Claim(
        id="laterals-help-small-objects-most",
        experiment=BLOOD.experiment,
        statement="In blood smears, lateral connections add more to the AP of platelets, the "
        "smallest cells, than to that of white cells, the largest.",
        paper="Lin et al. 2017, Table 2: a gain of 4.5 points on small objects, and of 0.5 on "
        f"large (Fast R-CNN, {_COCO}).",
        larger=("gain on platelets", _gain_from_laterals(PLATELETS)),
        smaller=("on white cells", _gain_from_laterals(WHITE_CELLS)),
        smallest=1.0,
        precondition=_detects(FULL),
    ),
    BLOOD.claim(
        "imagenet-helps-detection",
        "In eight epochs on 292 blood smears, Faster R-CNN reaches a higher mAP from ImageNet's "
        "weights than from random ones.",
        kind="question",
        paper="Not tested: He et al. 2015a start every detector from ImageNet.",
        larger=FULL,
        smaller=RANDOM,
        read=precision,
        smallest=1.0,
        precondition=_detects(RANDOM),
    ),
)
