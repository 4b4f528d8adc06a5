import math
from typing import Any

import numpy as np
import torch

from authoring.facts.common import Facts, evidence, mean
from skipnb import datasets

QUOTED: dict[str, str] = {}


def facts() -> Facts:
    counts = datasets.load("text-sample").train_y.flatten().bincount().float()
    by_frequency = torch.distributions.Categorical(counts).entropy().item() / math.log(2)
    yield "characters", f"{len(counts)}"
    yield "guessing-bits", f"{math.log2(len(counts)):.1f}"
    yield "frequency-bits", f"{by_frequency:.1f}"
    yield from _recurrence()
    yield from _streams(by_frequency)
    yield from _hyper_connections()


def _bits(study: str, **settings: Any) -> float:
    return mean(evidence(study), "test_loss", **settings) / math.log(2)


def _recurrence() -> Facts:
    for cell, depth in (
        ("highway", 1),
        ("highway", 2),
        ("highway", 8),
        ("ungated", 8),
        ("lstm", 1),
    ):
        yield f"{cell}-{depth}-bits", f"{_bits('recurrence-depth', cell=cell, depth=depth):.2f}"
    runs = evidence("recurrence-depth")
    cells = [runs.where(cell=cell) for cell in runs.values("cell")]
    best = [run for own in cells for d in own.values("depth") for run in own.where(depth=d).best()]
    higher = np.mean([run.config.recipe.lr == max(runs.values("lr")) for run in best])
    yield "most-prefer-higher-rate", higher > 0.85
    ratios = [run.score("test_loss") / run.score("train_loss") for run in best]
    yield "training-and-test-agree", max(ratios) < 1.05


def _streams(by_frequency: float) -> Facts:
    def bits(stream: str, depth: int, warm_up: int = 0) -> float:
        return _bits("residual-stream", stream=stream, depth=depth, ramp_steps=warm_up)

    for stream, depth in (("post-ln", 6), ("post-ln", 12), ("pre-ln", 12)):
        yield f"{stream}-{depth}-bits", f"{bits(stream, depth):.2f}"
    yield "warmed-post-ln-6-bits", f"{bits('post-ln', 6, 64):.2f}"
    stuck = bits("none", 6), bits("none", 12), bits("post-ln", 12)
    yield "failures-learn-frequencies", all(abs(own - by_frequency) < 0.05 for own in stuck)
    yield "warm-up-fails-at-12", bits("post-ln", 12, 64) > 4

    cold, warm = (
        np.array(
            [[bits(s, d, steps) for d in (2, 6, 12)] for s in ("pre-ln", "rezero", "layerscale")]
        )
        for steps in (0, 64)
    )
    yield "clean-shortcuts-ignore-depth", np.ptp(cold, axis=1).max() < 0.1
    yield "clean-shortcuts-need-no-warm-up", (cold - warm).max() < 0.01


def _hyper_connections() -> Facts:
    runs = evidence("hyper-connections")
    gains = [max(run.measured["gain"]["forward"]) for run in runs.where(stream="hyper")]
    yield "peak-gain", f"{np.exp(np.log(gains).mean()):.1f}"
    scores = [_bits("hyper-connections", stream=stream) for stream in runs.values("stream")]
    yield "hyper-fewest-bits", f"{min(scores):.2f}"
    yield "hyper-most-bits", f"{max(scores):.2f}"
