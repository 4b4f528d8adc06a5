"""Chapter 11: memory through time on a copy task, and depth within a step on the whole novel."""

import math
from dataclasses import replace
from typing import Any

from skipnb.datasets import Data, alphabet
from skipnb.experiments.claims import Precondition
from skipnb.experiments.sequences import CHAPTER, table_bits
from skipnb.experiments.sizing import width_for
from skipnb.experiments.study import Study, experiments_of
from skipnb.training import Config, Recipe, Records

ADAM = Recipe(steps=1000, batch_size=64, lr=0.01, optimiser="adamw", schedule="one-cycle", clip=1.0)
CELLS = {
    "no gates": {"cell": "ungated", "gate_bias": 0},
    "highway, half open": {"cell": "highway", "gate_bias": 0},
    "highway, carrying": {"cell": "highway", "gate_bias": -4},
    "LSTM, half open": {"cell": "lstm", "gate_bias": 0},
    "LSTM, carrying": {"cell": "lstm", "gate_bias": -4},
}
DELAYS = (5, 50)
PARAMETERS = 100_000


def beats_the_table(study: Study, order: int, *arms: str) -> Precondition:
    def met(records: Records) -> bool:
        losses = (study.runs(arm, records).final("test_loss").mean() for arm in arms)
        return max(losses) / math.log(2) < table_bits(order)

    return Precondition(f"“{'” and “'.join(arms)}” beat a {order}-gram table", met)


def _copier(cell: str, delay: int, steps: int = 1000) -> Config:
    options = CELLS[cell] | {"depth": 1, "vocabulary": 10, "width": 48, "embedding": 16}
    data = Data("copy-sample", size=delay)
    return Config("recurrent_lm", options, data, replace(ADAM, steps=steps))


def _readers() -> dict[str, Config]:
    recipe, arms = replace(ADAM, steps=None, epochs=6, batch_size=32), {}
    for cell, depth in (
        ("lstm", 1),
        ("highway", 1),
        ("highway", 4),
        ("highway", 8),
        ("ungated", 8),
    ):
        options: dict = {"depth": depth, "cell": cell, "embedding": 16}
        options["vocabulary"] = len(alphabet())
        options["width"] = width_for(PARAMETERS, "recurrent_lm", **options)
        options["gate_bias"] = -1 if cell == "lstm" else round(-math.log(depth), 1)
        data = Data("text-sample", size=64)
        arms[f"{cell}, {depth}"] = Config("recurrent_lm", options, data, recipe)
    return arms


COPY = Study(
    name="copy-task",
    chapter=CHAPTER,
    question="Which recurrent cells learn to repeat a message after a delay?",
    define=lambda: {f"{c}, {d}": _copier(c, d) for d in DELAYS for c in CELLS},
    settings=("size", "cell", "gate_bias"),
    rates=(0.001, 0.003, 0.01, 0.03, 0.1),
    validation=512,
    seeds=8,
    cost=("10 min", "8 min"),
    live=lambda: [_copier(cell, 20, 300) for cell in ("no gates", "highway, carrying")],
)
NOVEL = Study(
    name="novel",
    chapter=CHAPTER,
    question="At equal parameters and on the whole novel, does a deeper transition predict better?",
    define=_readers,
    settings=("cell", "depth"),
    rates=(0.002, 0.005, 0.012, 0.03),
    validation=1500,
    seeds=5,
    cost=("80 min", "50 min"),
    metric="loss",
)
EXPERIMENTS = experiments_of(COPY, NOVEL)

_SHORT_IS_EASY = COPY.beats(
    "Every cell can do the task: at a delay of 5, each gets over 80% of the symbols right",
    *(f"{cell}, 5" for cell in CELLS),
    than=0.2,
)
_OF_TEXT: dict[str, Any] = {"unit": "ratio", "read": "test_loss", "smallest": 1.01}
_OF_TEXT["precondition"] = beats_the_table(NOVEL, 5, "lstm, 1", "highway, 1")
CLAIMS = (
    COPY.claim(
        "gates-remember",
        "After a delay of 50 steps, a gated cell that starts by carrying repeats more of the "
        "message than a cell without gates.",
        paper="Hochreiter and Schmidhuber 1997: the LSTM bridges lags that plain recurrent "
        "networks cannot (other artificial tasks).",
        larger="no gates, 50",
        smaller="highway, carrying, 50",
        precondition=_SHORT_IS_EASY,
        smallest=10.0,
    ),
    COPY.claim(
        "forget-bias-matters",
        "After a delay of 50 steps, an LSTM repeats more of the message if its forget gates start "
        "at a bias of 4 than of 0.",
        paper="Gers et al. 2000 start forget gates open; Jozefowicz et al. 2015 find that a bias "
        "of 1 closes the LSTM's gap to the GRU.",
        larger="LSTM, half open, 50",
        smaller="LSTM, carrying, 50",
        precondition=_SHORT_IS_EASY,
        smallest=10.0,
    ),
    NOVEL.claim(
        "deep-transitions-help",
        "On the whole novel, at equal parameters, a recurrent highway network needs fewer bits a "
        "character at a recurrence depth of 4 than of 1.",
        paper="Zilly et al. 2016: test perplexity 89.2, 76.3, 69.8 and 68.3 at depths 1, 2, 5 and "
        "10 (Penn Treebank words, about 32 million parameters, untied).",
        larger="highway, 1",
        smaller="highway, 4",
        **_OF_TEXT,
    ),
    NOVEL.claim(
        "gates-help-deep-transitions",
        "On the whole novel, at a recurrence depth of 8, gates lower the training loss.",
        paper="Zilly et al. 2016, section 5.1: without them, deep transitions optimise worse.",
        larger="ungated, 8",
        smaller="highway, 8",
        **_OF_TEXT | {"read": "train_loss"},
    ),
    NOVEL.claim(
        "deep-transitions-beat-lstm",
        "On the whole novel, a recurrent highway network of depth 4 needs fewer bits a character "
        "than an LSTM.",
        paper="Zilly et al. 2016: 1.27 bits on text8 (45 million parameters), against 1.32 quoted "
        "for a hierarchical multiscale LSTM, or 1.29 with layer normalisation.",
        larger="lstm, 1",
        smaller="highway, 4",
        **_OF_TEXT,
    ),
)
