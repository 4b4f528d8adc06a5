import numpy as np

from authoring.facts.common import Facts, evidence, mean, percent
from skipnb.experiments.algebra import ABLATIONS
from skipnb.models.variants import ORDERS

QUOTED = {
    "He et al. 2015a": "24.19% 24.52% 25.03%",
    "arithmetic": "6% 99.75%",
    "bounds on our runs": "60% 70%",
}


def facts() -> Facts:
    yield from _ablations()
    yield from _options()
    yield from _orders()
    yield from _responses()


def _ablations() -> Facts:
    runs = evidence("shortcut-ablations")
    identity = mean(runs, shortcut="identity")
    altered = [mean(runs, **arm) for arm in ABLATIONS if arm["shortcut"] != "identity"]
    yield "identity-train", percent(identity)
    yield "identity-fits-best", identity < min(altered)
    yield "seven-alternatives-above-60", sum(error > 0.6 for error in altered) == 7
    open_gate = mean(runs, shortcut="shortcut-gate", gate_bias=-6)
    yield "open-gate-comes-close", open_gate < identity + 0.05

    def test(shortcut: str, **bias: int) -> float:
        return mean(runs, "test_error", shortcut=shortcut, **bias)

    yield "identity-test", percent(test("identity"))
    yield "open-shortcut-gate-test", percent(test("shortcut-gate", gate_bias=-6))
    yield "shut-highway-gate-test", percent(test("exclusive-gate", gate_bias=-6))
    halved = [test("scaled"), test("both-scaled")]
    halved += [test(f"{kind}-gate", gate_bias=0) for kind in ("exclusive", "shortcut")]
    yield "halved-end-near-70", all(abs(error - 0.7) <= 0.02 for error in halved)
    yield "dropout-at-chance", test("dropout") > 0.89


def _options() -> Facts:
    runs = evidence("shortcut-options")

    def test(shortcut: str, depth: int) -> float:
        return mean(runs, "test_error", shortcut=shortcut, depth=depth)

    yield "steps", f"{runs[0].config.recipe.length(runs[0].config.data.train or 50_000)[1]:,}"
    yield "options-tie-at-8", np.ptp([test(s, 8) for s in runs.values("shortcut")]) < 0.01
    yield "option-a-20-test", percent(test("A", 20))
    yield "a-and-b-tie-at-20", percent(test("A", 20)) == percent(test("B", 20))
    for option in "AC":
        yield f"option-{option.lower()}-56-test", percent(test(option, 56))
    a, b = (mean(runs, shortcut=option, depth=56) for option in "AB")
    yield "option-a-56-train", percent(a)
    yield "option-b-56-train", percent(b)
    yield "b-fits-worse-at-56", b > a


def _orders() -> Facts:
    runs = evidence("activation-orders")
    shallow, deep = (
        {order: mean(runs, "test_error", depth=depth, order=order) for order in ORDERS}
        for depth in (20, 110)
    )
    late_norm = shallow.pop("bn-after-addition")
    yield "four-orders-20-lowest-test", percent(min(shallow.values()), 0)
    yield "four-orders-20-highest-test", percent(max(shallow.values()), 0)
    yield "four-orders-tie-at-20", np.ptp(list(shallow.values())) < 0.01
    yield "late-norm-20-points", f"{100 * (late_norm - shallow['original']):.1f}"
    for order, error in deep.items():
        yield f"{order}-110-test", percent(error)
    ranked = ("full-preactivation", "relu-preactivation", "original", "relu-before-addition")
    yield "orders-rank-at-110", (np.diff([deep[order] for order in ranked]) > 0).all()

    for order in ("original", "full-preactivation"):
        for depth in (20, 110):
            yield f"{order}-{depth}-train", percent(mean(runs, depth=depth, order=order))
    rise = {o: mean(runs, depth=110, order=o) - mean(runs, depth=20, order=o) for o in ORDERS}
    yield "original-degrades", rise["original"] > 0 > rise["full-preactivation"]
    yield "one-signed-degrades-more", rise["relu-before-addition"] > rise["original"]


def _responses() -> Facts:
    def responses(shortcut: str, depth: int) -> np.ndarray:
        runs = evidence("shortcut-options").where(shortcut=shortcut, depth=depth)
        return np.array([run.measured["responses"]["std"] for run in runs])

    for name, shortcut in (("residual", "A"), ("plain", "none")):
        yield f"{name}-20-second-response", f"{responses(shortcut, 20)[:, 1::2].mean():.2f}"
    yield "one-plain-seed-responds-strongly", (responses("none", 56).mean(1) > 1.1).sum() == 1
