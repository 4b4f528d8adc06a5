import math
from typing import Any

import numpy as np
import torch

from authoring.facts.common import Facts, arm_errors, evidence, mean, percent
from skipnb import datasets
from skipnb.experiments.sequences import table_bits
from skipnb.experiments.transformers import WARM_UP_RATES, stalled

QUOTED: dict[str, str] = {}


def facts() -> Facts:
    counts = datasets.load("text-sample").train_y.flatten().bincount().float()
    by_frequency = torch.distributions.Categorical(counts).entropy().item() / math.log(2)
    yield "characters", f"{len(counts)}"
    yield "guessing-bits", f"{math.log2(len(counts)):.1f}"
    yield "frequency-bits", f"{by_frequency:.1f}"
    yield from _copies()
    skipless = (_bits("residual-stream", stream="none", depth=6, ramp_steps=n) for n in (0, 64))
    yield "no-skips-learn-frequencies", all(abs(own - by_frequency) < 0.05 for own in skipless)
    yield from _stalls()
    short = evidence("recurrence-depth")
    arms = {(run.config.options["cell"], run.config.options["depth"]) for run in short}
    best = min(_bits("recurrence-depth", cell=cell, depth=depth) for cell, depth in arms)
    yield "best-recurrent-bits", f"{best:.2f}"
    yield "recurrent-networks-lose-to-the-table", best > table_bits(5)
    free = evidence("hyper-connections").where(stream="hyper")
    yield "peak-gain", f"{np.mean([max(run.measured['gain']['forward']) for run in free]):.1f}"


def _copies() -> Facts:
    errors = arm_errors("copy-task")
    yield "copy-no-gates", percent(errors["no gates, 50"], 0)
    yield "copy-lstm-half-open", percent(errors["LSTM, half open, 50"], 0)
    yield "short-delays-are-easy", all(e < 0.01 for a, e in errors.items() if a.endswith(", 5"))
    yield "carrying-cells-remember", all(e < 0.01 for a, e in errors.items() if "carrying" in a)
    yield "half-open-highway-learns", errors["highway, half open, 50"] < 0.05


def _stalls() -> Facts:
    def counts(stream: str, ramp: int) -> list[int]:
        runs = evidence("warm-up-failures").where(stream=stream, ramp_steps=ramp)
        return [sum(map(stalled, runs.where(lr=rate))) for rate in WARM_UP_RATES]

    cold, warmed, pre = counts("post-ln", 0), counts("post-ln", 200), counts("pre-ln", 0)
    yield "middle-rate-stalls", f"{cold[1]}"
    yield "stalls-rise-with-the-rate", not any([cold[0], *warmed[:2], *pre]) and warmed[2] > 0


def _bits(study: str, **settings: Any) -> float:
    return mean(evidence(study), "test_loss", **settings) / math.log(2)
