"""Chapter 10: a gate that cannot learn should at least start from its best opening."""

from dataclasses import replace

from skipnb.experiments.painting import CHAPTER, PAINTING, painter
from skipnb.experiments.study import Study, experiments_of
from skipnb.training import Config

BIASES = (-2, -1, 0, 1, 3)  # openings from 12% to 95%


def _arms() -> dict[str, Config]:
    constant = painter("constant gates", 12)
    return {"learned": painter("highway", 12)} | {
        f"constant, bias {bias}": replace(constant, options=constant.options | {"gate_bias": bias})
        for bias in BIASES
    }


OPENINGS = Study(
    name="painting-openings",
    chapter=CHAPTER,
    question="Does a constant gate catch up with a learned one, if it is opened further?",
    define=_arms,
    settings=("merge", "gate_bias"),
    rates=PAINTING.rates,
    tuning_seeds=1,
    validation=2000,
    seeds=8,
    cost=("2 min", "3 min"),
)
EXPERIMENTS = experiments_of(OPENINGS)
BEST = "constant, bias 1"  # on the validation pixels
CLAIMS = (
    OPENINGS.claim(
        "gates-beat-the-best-constant",
        "At 12 layers and equal parameters, learned gates paint better than the constant opening "
        "that did best, of five, on validation pixels.",
        paper="Not tested: Srivastava et al. 2015b use learned, coupled gates throughout.",
        larger=BEST,
        smaller="learned",
        kind="question",
        smallest=2.0,
        precondition=OPENINGS.beats(
            "Both explain more than 60% of the variance", BEST, "learned", than=0.4
        ),
        note="One seed chose that opening. On test pixels the widest comes much closer",
    ),
)
