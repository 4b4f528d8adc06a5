"""Chapter 8: linear probes on each block of chapter 1's reference networks."""

from typing import Any

from skipnb.experiments.claims import Claim, Quantity, one, trained
from skipnb.experiments.degradation import TRAINED, UNTRAINED, borrowed_runs, untrained_runs
from skipnb.experiments.experiment import Experiment
from skipnb.experiments.paths import CHAPTER
from skipnb.training import Records

PROBES = Experiment(
    name="block-probes",
    chapter=CHAPTER,
    question="Do a stage's blocks refine one code, and is that owed to training?",
    grid=lambda _: [
        *borrowed_runs([(20, "none"), (20, "A"), (56, "A")], "readouts"),
        *untrained_runs([(56, "A")], "readouts"),
    ],
    cost={"reference": "3 hours"},
    arms=("shortcut", "depth", "lr"),
    book_scale="reference",
)
EXPERIMENTS = (PROBES,)


def _cost_of_borrowing(**arm: Any) -> Quantity:
    def excess(runs: Records) -> float:
        errors = one(runs, **arm).measured["readouts"]
        return errors["borrowed"][-2] - errors["own"][-2]

    return excess


def _gain_in_last_stage(**arm: Any) -> Quantity:
    def gain(runs: Records) -> float:
        errors = one(runs, **arm).measured["readouts"]["own"]
        return errors[len(errors) * 2 // 3] - errors[-1]

    return gain


_GREFF = (
    "Greff et al. 2017: the layers of a stage refine estimates of the same features; not tested "
    "with probes."
)
CLAIMS = (
    Claim(
        id="blocks-share-features",
        kind="question",
        experiment=PROBES,
        statement="At 20 layers, the last block's linear probe, used on the block before, loses "
        "less accuracy in a residual network than in a plain one.",
        paper=_GREFF,
        larger=("plain's loss", _cost_of_borrowing(shortcut="none")),
        smaller=("residual's", _cost_of_borrowing(depth=20, shortcut="A")),
        precondition=trained("The plain network", shortcut="none"),
    ),
    Claim(
        id="refinement-is-learned",
        kind="question",
        experiment=PROBES,
        statement="From the first block of a ResNet-56's last stage to its last, a linear probe "
        "improves more in the trained network than in the untrained one.",
        paper=_GREFF,
        larger=("trained's gain", _gain_in_last_stage(depth=56, **TRAINED)),
        smaller=("untrained's", _gain_in_last_stage(**UNTRAINED)),
        precondition=trained("The ResNet", depth=56, **TRAINED),
    ),
)
