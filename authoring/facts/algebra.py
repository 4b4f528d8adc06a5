import numpy as np
from scipy.special import expit

from authoring.facts.common import Facts, evidence, mean, percent
from skipnb import experiments
from skipnb.experiments.algebra import ABLATIONS
from skipnb.models.variants import ORDERS
from skipnb.training import Records

QUOTED = {
    "He et al. 2015a": "24.19% 24.52% 25.03%",
    "He et al. 2016": "7.61% 4.92% 6.37% 6.61% 8.70% 13%",
    "arithmetic": "6%",
    "bounds on our runs": "60% 70%",
}


def facts() -> Facts:
    yield from _ablations()
    yield from _gating()
    yield from _options()
    yield from _finished_options()
    yield from _orders()


def _ablations() -> Facts:
    runs = evidence("shortcut-ablations")
    identity = mean(runs, shortcut="identity")
    altered = [mean(runs, **arm) for arm in ABLATIONS if arm["shortcut"] != "identity"]
    yield (
        "identity-train",
        percent(runs.where(shortcut="identity").curves("train_error")[:, -1].mean()),
    )
    yield "identity-fits-best", identity < min(altered)
    yield "seven-alternatives-above-60", sum(error > 0.6 for error in altered) == 7
    open_gate = mean(runs, shortcut="shortcut-gate", gate_bias=-6)
    yield "open-gate-comes-close", open_gate < identity + 0.05

    def test(shortcut: str, **bias: int) -> float:
        return mean(runs, "test_error", shortcut=shortcut, **bias)

    halved = [test("scaled"), test("both-scaled")]
    halved += [test(f"{kind}-gate", gate_bias=0) for kind in ("exclusive", "shortcut")]
    yield "halved-end-near-70", all(abs(error - 0.7) < 0.025 for error in halved)


def _gating() -> Facts:
    runs = evidence("gated-shortcut")
    wire, gated = (runs.where(shortcut=shortcut) for shortcut in ("A", "exclusive-gate"))
    yield "long-identity-test", percent(mean(wire, "test_error"))
    yield "long-gated-test", percent(mean(gated, "test_error"))
    yield "gated-fits-worse", gated.final("train_error").min() > wire.final("train_error").max()
    steps = _steps(runs)
    yield "long-steps", f"{steps:,}"
    yield "ten-times-the-steps", steps == 10 * _steps(evidence("shortcut-ablations"))
    opening = np.mean([run.measured["openings"]["mean_gate"] for run in gated])
    recipe = gated[0].config.recipe
    # Momentum carries each step's pull on, as a geometric series.
    pull = recipe.weight_decay / (1 - recipe.momentum)
    kept = np.prod([1 - pull * recipe.rate(step, steps) for step in range(steps)])
    drift = expit(gated[0].config.setting("gate_bias") * kept)
    yield "mean-opening", f"{opening:.2f}"
    yield "opened-by-decay", f"{drift:.2f}"
    yield "decay-explains-the-opening", opening < drift


def _steps(runs: Records) -> int:
    config = runs[0].config
    return config.recipe.length(config.data.train or 50_000)[1]


def _options() -> Facts:
    runs = experiments.get("shortcut-options").recorded("laptop")

    def test(shortcut: str, depth: int) -> float:
        return mean(runs, "test_error", shortcut=shortcut, depth=depth)

    yield "steps", f"{_steps(runs):,}"
    yield "options-tie-at-8", np.ptp([test(s, 8) for s in runs.values("shortcut")]) < 0.01
    yield "c-trails-at-20", test("C", 20) > max(test("A", 20), test("B", 20)) + 0.02
    yield (
        "b-stays-close",
        all(abs(test("B", d) - test("A", d)) < 0.03 for d in runs.values("depth")),
    )
    for option in "AC":
        yield f"option-{option.lower()}-56-test", percent(test(option, 56))


def _finished_options() -> Facts:
    runs = evidence("shortcut-options")
    plain, *errors = (mean(runs, "test_error", shortcut=s) for s in ("none", "A", "B", "C"))
    yield "any-option-gains-three-points", plain - max(errors) > 0.03
    yield "options-within-a-point", np.ptp(errors) < 0.01
    yield "a-loses-nothing", errors[0] == min(errors)


def _orders() -> Facts:
    runs = evidence("activation-orders")
    shallow, deep = (
        {order: mean(runs, "test_error", depth=depth, order=order) for order in ORDERS}
        for depth in (20, 110)
    )
    yield "orders-near-at-20", np.ptp(list(shallow.values())) < 0.05
    yield "preactivation-leads", deep["full-preactivation"] == min(deep.values())
    ranking = (
        "full-preactivation relu-preactivation original relu-before-addition bn-after-addition"
    )
    yield "orders-rank", sorted(deep, key=deep.__getitem__) == ranking.split()
    yield "no-order-gains-from-depth", all(deep[order] > shallow[order] for order in ORDERS)
    for order in ("original", "relu-before-addition", "full-preactivation"):
        yield f"{order}-110-test", percent(deep[order])
