import numpy as np

from authoring.facts.common import Facts, evidence, mean, percent
from skipnb import experiments
from skipnb.experiments.scale import ARMS, dead_share, rough_share

QUOTED: dict[str, str] = {}


def facts() -> Facts:
    yield from _remedies()
    yield from _death()
    yield from _extreme_depths()
    yield from _responses()
    slices = evidence("loss-surfaces").where(depth=56)
    for name, shortcut in (("plain", "none"), ("residual", "A")):
        shares = [rough_share(run) for run in slices.where(shortcut=shortcut)]
        yield f"{name}-56-rough", percent(float(np.mean(shares)), 0)


def _responses() -> Facts:
    runs = experiments.get("degradation").recorded("reference", whole=False)

    def response(**arm: object) -> float:
        return np.mean([run.measured["responses"]["std"] for run in runs.where(**arm)]).item()

    residual = {depth: response(depth=depth, shortcut="A") for depth in (20, 56)}
    for depth, size in residual.items():
        yield f"resnet-{depth}-response", f"{size:.2f}"
    gaps = (response(depth=depth, shortcut="none") - size for depth, size in residual.items())
    yield "plain-responses-alike", all(abs(gap) < 0.05 for gap in gaps)


def _remedies() -> Facts:
    runs = evidence("branch-scale")
    deep = runs.where(depth=130)
    for remedy in ("batch-norm", "fixup", "rezero", "root"):
        yield f"{remedy}-130-test", percent(mean(deep, "test_error", remedy=remedy))
    yield "constant-0.3-130-test", percent(mean(deep, "test_error", **ARMS["× 0.3"]))
    yield "no-remedy-diverges", all(run.diverged for run in deep.where(remedy="none"))

    def cost_of_depth(arm: dict) -> float:
        return mean(deep, "test_error", **arm) - mean(runs, "test_error", depth=10, **arm)

    hurt = {name for name, arm in ARMS.items() if cost_of_depth(arm) > 0.01}
    yield "depth-hurts-only-none-and-0.3", hurt == {"none", "× 0.3"}
    highest = max(runs.values("lr"))
    best_rates = [deep.where(**arm).best().values("lr") for arm in ARMS.values()]
    yield "three-prefer-highest-rate", best_rates.count([highest]) == 3
    rezero = runs.where(remedy="rezero", lr=highest)
    yield "rezero-diverges-at-highest-rate", all(run.diverged for run in rezero)


def _death() -> Facts:
    runs = evidence("inception-death")

    def dead(**settings: float) -> np.ndarray:
        return np.array([dead_share(run) for run in runs.where(**settings)])

    for name, width in (("wide", 1152), ("narrow", 128)):
        shares = dead(lr=0.1, width=width, scale=1, extra_norm=False)
        yield f"{name}-dead", percent(shares.mean(), 0)
    for name, scale in (("unscaled", 1), ("scaled", 0.1)):
        error = mean(runs, "test_error", lr=0.1, width=1152, scale=scale, extra_norm=False)
        yield f"wide-{name}-test", percent(error)
    yield "none-die-when-scaled", not dead(lr=0.1, scale=0.1).any()
    yield "some-die-despite-norm", dead(lr=0.1, extra_norm=True).all()
    yield "none-die-at-low-rate", not dead(lr=0.01).any()
    narrow, scaled = dead(lr=1, width=128, scale=1), dead(lr=1, width=1152, scale=0.1)
    yield "high-rate-kills-both-widths", narrow.min() > 0.99 and scaled.min() > 0.5


def _extreme_depths() -> Facts:
    highway = evidence("highway-900")
    yield "highway-900-test", percent(mean(highway, "test_error", gate_bias=-10))
    yield "one-layer-test", percent(mean(highway, "test_error", depth=1))
    controls = highway.where(model="plain_mlp"), highway.where(gate_bias=-4)
    yield "900-controls-guess", all(runs.final("test_error").min() > 0.85 for runs in controls)

    thousand = evidence("resnet-1202")
    residual = thousand.where(block="basic")
    for depth in (20, 110, 1202):
        yield f"resnet-{depth}-test", percent(mean(residual, "test_error", depth=depth))
    yield "resnet-1202-train", percent(mean(residual, depth=1202))
    yield "resnet-20-memorises", mean(residual, depth=20) == 0
    yield "plain-1202-diverges", all(run.diverged for run in thousand.where(shortcut="none"))

    deepest = evidence("fixup-10000")
    for depth in (10, 10_000):
        error = mean(deepest, "test_error", remedy="fixup", depth=depth)
        yield f"fixup-{depth}-test", percent(error)
    yield "no-remedy-10000-diverges", all(run.diverged for run in deepest.where(remedy="none"))
