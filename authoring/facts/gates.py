import math

import numpy as np

from authoring.facts.common import Facts, evidence, mean, percent
from skipnb.comparison import Comparison
from skipnb.experiments.gates import BIASES, MERGES, bias_constant, highest_biases
from skipnb.experiments.rivals import GATINGS, METHODS

QUOTED = {
    "He et al. 2016": "8.70% 9.81%",
    "0.9 to the power of 39": "2%",
    "bounds, held by four-merges-lead": "16% 17%",
}


def facts() -> Facts:
    yield from _merges()
    yield from _bias_ceiling()
    yield from _bias_transfer()
    yield from _sparsity()
    yield from _rivals()
    ablations = evidence("shortcut-ablations")
    shut = mean(ablations, "test_error", shortcut="exclusive-gate", gate_bias=-6)
    yield "shut-convolutional-gates-test", percent(shut)
    identity = mean(ablations, "test_error", shortcut="identity")
    yield "convolutional-addition-test", percent(identity)
    yield "shut-convolutional-gates-cost", shut > identity + 0.05


def _merges() -> Facts:
    deep = evidence("gate-variants").where(depth=40)
    bare, normed = (
        {name: mean(deep, "test_error", batch_norm=norm, **arm) for name, arm in MERGES.items()}
        for norm in (False, True)
    )
    for name in ("learned", "frozen", "plain"):
        yield f"{name}-40-test", percent(bare[name])
    yield "scaled-addition-40-test", percent(bare["addition ÷ depth"])
    yield "normed-addition-40-test", percent(normed["addition"])

    leaders = {"learned", "frozen", "independent", "addition ÷ depth"}
    close = all(0.16 < bare[name] < 0.17 for name in leaders)
    yield "four-merges-lead", close and all(bare[name] > 0.3 for name in bare.keys() - leaders)
    yield "half-open-guesses", bare["constant 0.5"] > 0.85
    unbounded = (deep.where(batch_norm=False, merge=merge) for merge in ("gated-residual", "add"))
    yield "whole-shortcuts-diverge", all(run.diverged for runs in unbounded for run in runs)
    yield "norm-rescues-gated-residual", normed["gated residual"] < min(normed.values()) + 0.01
    yield "norm-leaves-half-open-plain", abs(normed["constant 0.5"] - normed["plain"]) < 0.05

    def by_seed(merge: str) -> dict:
        best = deep.where(batch_norm=False, merge=merge).best()
        return {run.config.seed: 100 * run.score("test_error") for run in best}

    _, high = Comparison(by_seed("frozen"), by_seed("learned"), smallest=1).interval
    yield "gain-that-seeds-could-hide", f"{high:.0f}"


def _bias_ceiling() -> Facts:
    runs = evidence("bias-rule-fit")
    falls = -np.diff(highest_biases(runs).mean(0))
    yield "ceiling-falls-8-to-16", f"{falls[0]:.1f}"
    yield "ceiling-falls-64-to-128", f"{falls[-1]:.1f}"
    yield "ceiling-falls-ever-more-slowly", falls.min() > 0 and np.diff(falls).max() < 0
    yield "constant-is-minus-2", round(bias_constant(runs)) == -2

    def best_bias(depth: int) -> int:
        losses = [runs.where(depth=depth, gate_bias=b).final("train_loss") for b in BIASES]
        return BIASES[np.log(losses).mean(1).argmin()]

    deep = (depth for depth in runs.values("depth") if depth >= 16)
    yield "lowest-bias-is-best", all(best_bias(depth) == min(BIASES) for depth in deep)


def _bias_transfer() -> Facts:
    runs, constant = evidence("bias-rule-test"), bias_constant(evidence("bias-rule-fit"))

    def excess(depth: int, bias: int) -> np.ndarray:
        """Of test error over that of the best bias, for each activation."""
        arms = [runs.where(depth=depth, activation=a) for a in runs.values("activation")]
        errors = np.array([[mean(arm, "test_error", gate_bias=b) for b in BIASES] for arm in arms])
        return errors[:, BIASES.index(bias)] - errors.min(1)

    rule = {depth: constant - math.log(depth) for depth in runs.values("depth")}
    cliff = {depth: min(b for b in BIASES if excess(depth, b).max() > 0.05) for depth in rule}
    yield "rule-is-far-from-cliff", all(cliff[depth] - rule[depth] >= 2.5 for depth in rule)
    yield "rule-is-near-best", all(excess(d, round(b)).max() < 0.005 for d, b in rule.items())
    yield "minus-2-is-over-the-edge", cliff[24] <= -2


def _sparsity() -> Facts:
    def at(penalty: float, name: str, threshold: float = 0.1) -> float:
        runs = evidence("sparse-gates").where(penalty=penalty)
        measured = (run.measured["thresholds"] for run in runs)
        return np.mean([own[name][own["thresholds"].index(threshold)] for own in measured])

    yield "unthresholded-test", percent(at(0, "error", threshold=0))
    for penalty in (0, 0.1, 1):
        yield f"penalty-{penalty}-shut", percent(at(penalty, "shut"), 0)
        yield f"penalty-{penalty}-test", percent(at(penalty, "error"))


def _rivals() -> Facts:
    budget = evidence("fixed-budget")
    for depth in (2, 20):
        error = mean(budget, "test_error", model="highway_mlp", depth=depth)
        yield f"budget-highway-{depth}-test", percent(error)
    depths = budget.values("depth")
    plain = [mean(budget, "test_error", model="plain_mlp", depth=depth) for depth in depths]
    yield "budget-plain-2-test", percent(plain[0], 0)
    yield "budget-plain-worsens", plain == sorted(plain)

    thin = evidence("thin-networks")
    errors = {name: thin.where(**arm).best().final("test_error") for name, arm in METHODS.items()}
    for name, own in errors.items():
        yield f"thin-{name.lower().replace(' ', '-')}-test", percent(own.mean())
    yield "highway-leads-every-seed", (errors["highway"] == np.min([*errors.values()], 0)).all()
    yield "companions-help-every-seed", (errors["companion losses"] < errors["plain"]).all()

    for name, arm in GATINGS.items():
        if arm["merge"] != "none":
            error = mean(evidence("constrained-gates"), "test_error", **arm)
            yield f"{name.replace(' ', '-')}-test", percent(error)
