from functools import partial

import numpy as np
import torch
from scipy.special import expit

from authoring.facts.common import Facts, evidence, percent
from skipnb import datasets, experiments
from skipnb.experiments.gates import bias_constant
from skipnb.experiments.openings import BEST, OPENINGS
from skipnb.experiments.painting import BIASES

QUOTED = {"Srivastava et al. 2015b": "7.72% 8.39%"}


def facts() -> Facts:
    yield "constant-is-minus-2", round(bias_constant(evidence("bias-rule-fit"))) == -2
    yield from _paintings()
    yield from _openings()
    yield from _biases()
    yield from _thin_networks()


def _means(study: str) -> dict[str, float]:
    arms = experiments.arms(study).items()
    return {arm: runs.final("test_error").clip(max=1).mean() for arm, runs in arms}


def _paintings() -> Facts:
    errors = _means("painting")
    quoted = {
        2: ["plain"],
        12: ["plain", "highway", "residual", "frozen gates", "constant gates", "gated residual"],
        30: ["plain", "highway", "residual"],
    }
    for depth, kinds in quoted.items():
        for kind in kinds:
            yield f"{kind.replace(' ', '-')}-{depth}", percent(errors[f"{kind}, {depth}"])
    yield "plain-is-close-at-12", abs(errors["plain, 12"] - errors["highway, 12"]) < 0.02
    yield (
        "constants-are-like-two-layers",
        abs(errors["constant gates, 12"] - errors["plain, 2"]) < 0.03,
    )
    frozen = experiments.arms("painting")["frozen gates, 12"].final("test_error")
    yield "two-frozen-seeds-are-bad", (frozen > frozen.mean()).sum() == 2
    cat = datasets.load("photograph-sample")
    nearest = cat.train_y[torch.cdist(cat.test_x, cat.train_x).argmin(1)]
    copying = (nearest - cat.test_y).square().mean() / cat.test_y.var(0).mean()
    yield "copying-rivals-the-best", abs(copying.item() - min(errors.values())) < 0.03

    runs = [run.measured["shutting"] for run in experiments.arms("painting")["highway, 12"]]
    _, _, free, *_ = zip(
        *(np.mean([run[k] for run in runs], 0) for k in ("error", "shut")), strict=True
    )
    yield "a-quarter-is-free", free[0] < errors["highway, 12"] + 0.005 and abs(free[1] - 0.5) < 0.05
    place = runs[0]["thresholds"].index(0.1)
    yield "thresholded", percent(np.mean([run["error"][place] for run in runs]).item())
    yield "skipped", percent(np.mean([run["shut"][place] for run in runs]).item() / 2, 0)


def _openings() -> Facts:
    errors, trials = _means("painting-openings"), OPENINGS.tuning.evidence()
    constants = [arm for arm in errors if arm != "learned"]
    chosen = min(constants, key=lambda arm: OPENINGS.runs(arm, trials).final("test_error").min())
    yield "validation-chose-the-claims-constant", chosen == BEST
    yield "chosen-opening", percent(expit(OPENINGS.arms[chosen].options["gate_bias"]), 0)
    yield "chosen-constant", percent(errors[chosen])
    yield "widest-constant", percent(widest := errors[constants[-1]])
    yield "widest-constant-is-a-point-behind", round(100 * (widest - errors["learned"])) == 1


def _biases() -> Facts:
    errors = _means("painting-bias")

    def at(depth: int, bias: int) -> float:
        return errors[f"{depth} layers from {bias}"]

    for depth, bias in ((48, 0), (48, -6), (8, -9), (8, -4)):
        yield f"bias-{depth}-at-{-bias}", percent(at(depth, bias))
    yield "zero-is-harmless-at-8", at(8, 0) < at(8, -4) + 0.02
    best = [min(BIASES, key=partial(at, depth)) for depth in (8, 48)]
    yield "best-is-two-above-the-rule", best == [-2, -4]


def _thin_networks() -> Facts:
    errors = _means("fitnets")
    for method in ("plain", "FitNet"):
        yield f"thin-{method.lower()}", percent(errors[method])
    yield "older-ways-help", max(errors, key=errors.__getitem__) == "plain"
    yield "one-layer-is-enough", errors["one layer"] < min(errors.values()) + 0.003
