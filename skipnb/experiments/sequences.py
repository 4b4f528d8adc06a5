"""Chapter 11: depth within a time step, and the transformer's residual stream."""

import math
from dataclasses import replace
from itertools import product

from skipnb.datasets import Data, alphabet
from skipnb.experiments.claims import Claim, Quantity, final, one
from skipnb.experiments.experiment import Experiment, seeds
from skipnb.experiments.sizing import width_for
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


def _bits(metric: str = "test_loss", **settings: object) -> Quantity:
    return lambda runs: final(metric, search=("lr",), **settings)(runs) / math.log(2)


def _peak_gain(stream: str) -> Quantity:
    def gain(runs: Records) -> float:
        return max(one(runs, stream=stream).measured["gain"]["forward"])

    return gain


CLAIMS = (
    Claim(
        id="recurrence-depth-helps",
        experiment=RECURRENT,
        statement="At equal parameters, a recurrent highway network needs fewer bits a character "
        "at a recurrence depth of 4 than of 1.",
        paper="Zilly et al. 2016: test perplexity 89.2, 76.3, 69.8 and 68.3 at depths 1, 2, 5 and "
        "10 (Penn Treebank words, about 32 million parameters, untied).",
        larger=("depth 1", _bits(cell="highway", depth=1)),
        smaller=("depth 4", _bits(cell="highway", depth=4)),
        unit="ratio",
        note="After 384 steps, every network is far from fitted",
    ),
    Claim(
        id="deep-transitions-need-gates",
        experiment=RECURRENT,
        statement="At a recurrence depth of 8, gates lower the training loss.",
        paper="Zilly et al. 2016, section 5.1: without them, deep transitions optimise worse.",
        larger=("ungated", _bits("train_loss", cell="ungated", depth=8)),
        smaller=("highway", _bits("train_loss", cell="highway", depth=8)),
        unit="ratio",
    ),
    Claim(
        id="recurrent-highway-beats-lstm",
        experiment=RECURRENT,
        statement="At equal parameters, a depth of 4 needs fewer bits a character than an LSTM.",
        paper="Zilly et al. 2016: 1.27 bits on text8 (45 million parameters), against 1.32 quoted "
        "for a hierarchical multiscale LSTM, or 1.29 with layer normalisation.",
        larger=("LSTM", _bits(cell="lstm")),
        smaller=("highway", _bits(cell="highway", depth=4)),
        unit="ratio",
    ),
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
    ),
    Claim(
        id="pre-ln-needs-no-warm-up",
        experiment=STREAMS,
        statement="At 12 layers with no warm-up, pre-LN needs fewer bits than post-LN.",
        paper="Xiong et al. 2020 analyse the two orders, and the part that the warm-up plays.",
        larger=("post-LN", _bits(stream="post-ln", depth=12, ramp_steps=0)),
        smaller=("pre-LN", _bits(stream="pre-ln", depth=12, ramp_steps=0)),
        unit="ratio",
    ),
    Claim(
        id="warm-up-helps-post-ln",
        experiment=STREAMS,
        statement="At 6 layers, a warm-up lowers post-LN's bits a character.",
        paper="Xiong et al. 2020 analyse why it should.",
        larger=("without", _bits(stream="post-ln", depth=6, ramp_steps=0)),
        smaller=("with", _bits(stream="post-ln", depth=6, ramp_steps=64)),
        unit="ratio",
    ),
    Claim(
        id="rezero-is-quicker",
        experiment=STREAMS,
        statement="At 12 layers and equal steps, ReZero with no warm-up needs fewer bits than "
        "post-LN with one.",
        paper="Bachlechner et al. 2020: converges 56% faster (12 layers, enwik8).",
        larger=("post-LN", _bits(stream="post-ln", depth=12, ramp_steps=64)),
        smaller=("ReZero", _bits(stream="rezero", depth=12, ramp_steps=0)),
        unit="ratio",
        note="Our post-LN baseline hardly trained, and pre-LN does as well as ReZero",
    ),
    Claim(
        id="hyper-connections-help",
        experiment=HYPER,
        statement="At equal steps, four static hyper-connected streams need fewer bits than one "
        "pre-LN stream.",
        paper="Zhu et al. 2024: converges 1.8 times as fast (four streams, OLMoE-1B-7B).",
        larger=("pre-LN", _bits(stream="pre-ln")),
        smaller=("hyper", _bits(stream="hyper")),
        unit="ratio",
    ),
    Claim(
        id="free-mixing-amplifies",
        experiment=HYPER,
        statement="After training, the peak composite gain of free hyper-connections exceeds that "
        "of doubly stochastic ones.",
        paper="Xie et al. 2025: about 3,000 against 1.6, counting the backward gain too "
        "(27 billion parameters, four streams).",
        larger=("free", _peak_gain("hyper")),
        smaller=("doubly stochastic", _peak_gain("doubly-stochastic")),
        unit="ratio",
        note="The second is 1 by construction, so this says only that free matrices amplify",
    ),
)
