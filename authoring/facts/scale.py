from statistics import fmean

import numpy as np

from authoring.facts.common import Facts, arm_errors, evidence, mean, percent
from skipnb.experiments.branches import BLOCKS, REMEDIES
from skipnb.experiments.scale import ARMS, dead_share, rough_share

QUOTED = {"He et al. 2015a": "7.93% 6.61%"}


def facts() -> Facts:
    yield from _remedies()
    yield from _death()
    yield from _extreme_depths()
    yield from _responses()
    slices = evidence("loss-surfaces").where(depth=56)
    for name, shortcut in (("plain", "none"), ("residual", "A")):
        shares = [rough_share(run) for run in slices.where(shortcut=shortcut)]
        yield f"{name}-56-rough", percent(float(np.mean(shares)))


def _responses() -> Facts:
    runs = evidence("responses")

    def response(**arm: object) -> float:
        return np.mean([run.measured["responses"]["std"] for run in runs.where(**arm)]).item()

    for depth in (20, 56):
        yield f"resnet-{depth}-response", f"{response(depth=depth, shortcut='A'):.2f}"
    yield "plain-56-response", f"{response(depth=56, shortcut='none'):.2f}"
    yield "every-response-falls", all(max(run.measured["responses"]["std"]) < 1 for run in runs)


def _remedies() -> Facts:
    errors = arm_errors("small-branches")
    for name, arm in (("batch-norm", "batch norm"), ("root", "÷ √L"), ("fixup", "Fixup")):
        yield name, percent(errors[arm])
    yield "fixup-is-best", min(errors.values()) == errors["Fixup"]
    remedies = [arm for arm in ARMS if arm != "none"]
    yield "most-beat-two-blocks", sum(errors[a] < errors["two blocks"] - 0.02 for a in remedies) > 4

    search = evidence("small-branches-rates").where(blocks=BLOCKS)

    def by_rate(arm: str) -> np.ndarray:
        runs = search.where(**ARMS[arm])
        return np.array([runs.where(lr=lr).final("test_error").mean() for lr in REMEDIES.rates])

    yield "no-remedy-diverges", all(run.diverged for run in search.where(remedy="none"))
    yield "batch-norm-takes-any-rate", np.ptp(by_rate("batch norm")[:5]) < 0.04
    best = {REMEDIES.rates[int(by_rate(arm).argmin())] for arm in ("× 0.1", "÷ √L", "Fixup")}
    yield "small-branches-want-high-rates", best == {REMEDIES.rates[-2]}
    for remedy in ("rezero", "slow-rezero"):
        runs = evidence("rezero-failures").where(remedy=remedy, lr=0.3)
        yield f"{remedy}-failures", str(sum(run.diverged for run in runs))


def _death() -> Facts:
    wide = evidence("inception-failures").where(width=1152)
    yield "wide-dead", percent(fmean(map(dead_share, wide.where(scale=1))), 0)
    yield "none-die-when-scaled", not any(map(dead_share, wide.where(scale=0.1)))


def _extreme_depths() -> Facts:
    deepest = evidence("fixup-10000-controlled").where(remedy="fixup")
    for name, blocks in (("fixup-10000", 4999), ("no-blocks", 0)):
        yield f"{name}-test", percent(mean(deepest, "test_error", blocks=blocks))
    runs = evidence("resnet-1202-controlled")
    for start in ("usual", "zeroed"):
        yield f"{start}-1202-train", percent(mean(runs, depth=1202, branches=start))
    yield "no-body-train", percent(mean(runs, branches="absent"))
    deep, deeper = (mean(runs, "test_error", depth=d, branches="zeroed") for d in (110, 1202))
    yield "1202-leans-worse", deeper > deep
    yield (
        "1202-fits-worse",
        mean(runs, depth=1202, branches="zeroed") > mean(runs, depth=110) + 0.01,
    )
