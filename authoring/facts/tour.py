import numpy as np

from authoring.facts.common import Facts, evidence, mean, percent
from skipnb import datasets, probes
from skipnb.experiments.tour import playground
from skipnb.training import Records

QUOTED = {"arithmetic": "88%", "He et al. 2016, Table 1": "6.61% 8.70% 12.22% 20%"}


def facts() -> Facts:
    tour = evidence("tour")

    def runs(depth: int, shortcut: str, bias: int = -2) -> Records:
        return tour.where(options=playground(depth, shortcut, bias).options)

    def error(depth: int, shortcut: str, bias: int = -2) -> float:
        return mean(runs(depth, shortcut, bias))

    for depth in (10, 100):
        yield f"plain-{depth}-train", percent(error(depth, "none"))
    for depth in (20, 100):
        yield f"identity-{depth}-train", percent(error(depth, "identity"))
    yield "scaled-100-train", percent(error(100, "scaled"))
    for depth in (2, 100):
        yield f"shut-gates-{depth}-train", percent(error(depth, "gated", -8))
    yield "tight-gates-100-train", percent(error(100, "gated", -6))
    yield "leaky-gates-100-train", percent(error(100, "gated", -2))

    yield "identity-degrades-less", error(20, "identity") < error(100, "identity") < 0.25
    yield "projections-diverge", all(run.diverged for run in runs(100, "projected"))
    yield "altered-shortcuts-work-at-10", max(error(10, "scaled"), error(10, "projected")) < 0.05
    yield "leaky-gates-fail", error(100, "gated", -2) > 0.85
    gap = error(100, "gated", -8) - error(2, "gated", -8)
    yield "shut-gates-ignore-depth", abs(gap) < np.ptp(runs(2, "gated", -8).final("train_error"))
    ends = max(error(10, "gated", -6), error(10, "gated", 2))
    yield "half-open-is-worst", ends < 0.1 and error(10, "gated", 0) > 0.3

    plain = playground(100, "none")
    digits = datasets.load(plain.data)
    gradient = probes.flow(plain.build(), digits.train_x[:128], digits.train_y[:128])["gradient"]
    yield "plain-gradient-arrives", gradient[0] > gradient[-1] / 100

    tests = [mean(tour, "test_error", options=run.config.options) for run in tour.where(seed=0)]
    shallow = tour.where(depth=2).final("test_error").mean()
    yield "depth-gains-little", min(tests) > shallow - 0.02
