from itertools import combinations

import numpy as np

from authoring.facts.common import Facts, evidence, mean, percent
from skipnb.experiments.bottlenecks import ensemble_error
from skipnb.training import Records

QUOTED = {
    "He et al. 2015a": "3.57% 4.49%",
    "the released ResNets": "6.7% 7.8%",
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
    runs = evidence("bottlenecks")
    seeds = [runs.where(seed=seed) for seed in runs.values("seed")]
    one, ten, five = (
        np.array([np.mean([run.measured["views"]["error"][view] for run in s]) for s in seeds])
        for view in ("one-crop", "ten-crops", "five-scales")
    )
    yield "one-crop-test", percent(one.mean())
    yield "ten-crops-test", percent(ten.mean())
    yield "five-scales-test", percent(five.mean())
    yield "ten-crops-gain-in-every-seed", (ten < one).all()

    def ensembles(count: int) -> np.ndarray:
        """Seeds × choices of members."""
        return np.array(
            [[ensemble_error(Records(some)) for some in combinations(s, count)] for s in seeds]
        )

    errors = np.array([ensembles(count).mean() for count in range(1, len(seeds[0]) + 1)])
    gains = -np.diff(errors)
    yield "ensemble-points", f"{100 * (five.mean() - errors[-1]):.1f}"
    yield "second-member-gives-most", gains[0] > gains.sum() / 2 and (np.diff(gains) < 0).all()
    yield "ensemble-beats-best-member", errors[-1] < ensembles(1).min(1).mean()
    yield "ten-crops-beat-ensembles", ten.mean() < errors.min()
