"""Chapter 11: depth within a time step, and the transformer's residual stream."""

import math
from dataclasses import replace
from functools import cache
from itertools import product

from skipnb.datasets import Data, alphabet, load
from skipnb.experiments.claims import Claim, Precondition, Quantity, final
from skipnb.experiments.experiment import Experiment, seeds
from skipnb.experiments.sizing import width_for
from skipnb.probes.ngrams import ngram_bits
from skipnb.training import Config, Recipe, Records

CHAPTER = "11-sequences"
PARAMETERS = 40_000
_ADAM = Recipe(epochs=2, batch_size=64, lr=0.01, optimiser="adamw", schedule="cosine")


def _recurrent(scale: str) -> list[Config]:
    data, recipe = Data("text-sample", train=12_288, test=1024), replace(_ADAM, clip=1.0)
    arms = [*product(("highway", "ungated"), (1, 2, 4, 8)), ("lstm", 1)]
    rates = [0.005, 0.02]
    if scale == "live":
        data, arms, rates = Data("text-sample", train=2048, test=256), [("highway", 2)], [0.02]
    runs = []
    for seed, (cell, depth), lr in product(seeds(scale), arms, rates):
        options: dict = {"depth": depth, "cell": cell, "embedding": 16}
        options["vocabulary"] = len(alphabet())
        options["width"] = width_for(PARAMETERS, "recurrent_lm", **options)
        # So that a time step starts by carrying about as much at every depth.
        options["gate_bias"] = round(math.log(1 / depth), 1)
        run = Config("recurrent_lm", options, data, replace(recipe, lr=lr), seed=seed)
        runs.append(replace(run, keep_weights=(seed, lr) == (0, 0.02) and depth in (1, 4)))
    return runs


def _transformer(scale: str, seed: int, stream: str, depth: int, warm: bool, epochs: int) -> Config:
    live = scale == "live"
    data = Data("text-sample", size=16, train=1024 if live else 3072, test=512)
    recipe = replace(_ADAM, epochs=epochs, batch_size=32)
    recipe = replace(recipe, ramp_steps=(16 if live else 64) if warm else 0)
    options = {"depth": depth, "stream": stream, "vocabulary": len(alphabet()), "context": 16}
    return Config("transformer_lm", options, data, recipe, seed=seed)


def _streams(scale: str) -> list[Config]:
    if scale == "live":
        return [_transformer(scale, 0, s, 8, False, 2) for s in ("none", "post-ln", "pre-ln")]
    streams = ("none", "post-ln", "pre-ln", "rezero", "layerscale")
    grid = product(seeds(scale), streams, (2, 6, 12), (False, True))
    return [_transformer(scale, *arm, epochs=2) for arm in grid]


def _hyper(scale: str) -> list[Config]:
    grid = product(seeds(scale, 4), ("pre-ln", "hyper", "doubly-stochastic"))
    depth, epochs = (2, 1) if scale == "live" else (8, 3)
    return [replace(_transformer(scale, *a, depth, True, epochs), measure=("gain",)) for a in grid]


RECURRENT = Experiment(
    name="recurrence-depth",
    chapter=CHAPTER,
    question="At equal parameters, does a deeper transition predict text better?",
    grid=_recurrent,
    cost={"live": "5 s", "laptop": "6 min"},
    arms=("cell", "depth"),
)
STREAMS = Experiment(
    name="residual-stream",
    chapter=CHAPTER,
    question="Which transformers train when deep, and which need a warm-up?",
    grid=_streams,
    cost={"live": "10 s", "laptop": "4 min"},
    arms=("stream", "depth", "ramp_steps"),
)
HYPER = Experiment(
    name="hyper-connections",
    chapter=CHAPTER,
    question="What does a wider stream, with learned shortcuts, gain and risk?",
    grid=_hyper,
    cost={"live": "5 s", "laptop": "2 min"},
    arms=("stream",),
)
EXPERIMENTS = (RECURRENT, STREAMS, HYPER)


@cache
def table_bits(order: int) -> float:
    """What an n-gram table of the novel's first nine tenths needs for the last."""
    text = load("text-sample")
    return ngram_bits(text.train_y.flatten(), text.test_y.flatten(), order)


def _bits(**settings: object) -> Quantity:
    return lambda runs: final("test_loss", **settings)(runs) / math.log(2)


def _beats_trigrams(runs: Records) -> bool:
    losses = runs.where(stream="post-ln", depth=6, ramp_steps=64).final("test_loss")
    return losses.mean() / math.log(2) < table_bits(3)


CLAIMS = (
    Claim(
        id="transformers-need-skips",
        kind="question",
        experiment=STREAMS,
        statement="With a warm-up, a 6-layer post-LN transformer needs fewer bits a character than "
        "the same network without its skips.",
        paper="Not tested: Vaswani et al. 2017 use them throughout.",
        larger=("no skips", _bits(stream="none", depth=6, ramp_steps=64)),
        smaller=("post-LN", _bits(stream="post-ln", depth=6, ramp_steps=64)),
        unit="ratio",
        precondition=Precondition("The network with skips beats a 3-gram table", _beats_trigrams),
    ),
)
