from itertools import combinations

import numpy as np

from authoring.facts.common import Facts, evidence, mean, percent
from skipnb.experiments.bottlenecks import JITTER, ensemble_error
from skipnb.training import Records

QUOTED = {
    "He et al. 2015a": "3.57% 4.49% 6.71% 5.71% 28.07% 27.88% 24.52% 22.85% 21.75% 21.43%",
    "He et al. 2016": "6.37% 5.46%",
    "the released ResNets": "6.7%",
}


def facts() -> Facts:
    yield from _blocks()
    yield from _views()


def _blocks() -> Facts:
    def errors(block: str) -> np.ndarray:
        """Training and test error × depth."""
        runs = evidence("bottlenecks").where(block=block)
        metrics, depths = ("train_error", "test_error"), sorted(runs.values("depth"))
        return np.array([[mean(runs, metric, depth=d) for d in depths] for metric in metrics])

    basic, bottleneck = errors("basic"), errors("bottleneck")
    yield "deepest-basic-test", percent(basic[1, -1])
    yield "deepest-bottleneck-test", percent(bottleneck[1, -1])
    yield "behind-at-every-cost", (bottleneck > basic).all()
    yield "depth-gains-under-a-point", all((e[:, :1] - e < 0.01).all() for e in (basic, bottleneck))


def _views() -> Facts:
    runs = evidence("test-views")
    fixed, jittered = (runs.where(depth=20, zoom=zoom) for zoom in ((), JITTER))

    def error(networks: Records, view: str) -> float:
        return np.mean([run.measured["crops"]["error"][view] for run in networks]).item()

    for view in ("one-crop", "ten-crops", "five-scales"):
        yield f"{view}-test", percent(error(fixed, view))
    for view in ("one-crop", "five-scales"):
        yield f"jittered-{view}-test", percent(error(jittered, view))
    yield "fixed-train", percent(mean(fixed))
    yield "jittered-train", percent(mean(jittered))
    yield "jitter-never-catches-up", error(jittered, "five-scales") > error(fixed, "ten-crops")
    views = [run.measured["crops"]["error"] for run in fixed]
    yield "scales-hurt-every-fixed-network", all(v["five-scales"] > v["one-crop"] for v in views)
    mixed = [ensemble_error(runs.where(seed=seed)) for seed in runs.values("seed")]
    yield "mixed-ensemble-trails-its-best", np.mean(mixed) > error(fixed, "ten-crops")

    found = [[ensemble_error(Records(s)) for s in combinations(fixed, n)] for n in range(1, 6)]
    gains = -np.diff([np.mean(errors) for errors in found])
    yield "second-member-gives-most", gains.argmax() == 0
    yield "ensemble-beats-best-member", found[-1][0] < min(found[0])
