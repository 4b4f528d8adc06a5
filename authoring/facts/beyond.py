import numpy as np

from authoring.facts.common import Facts, percent
from skipnb import experiments

QUOTED: dict[str, str] = {}
_SHOWN = {
    "speech": ("shallow", "highway"),
    "tagging": ("trivial", "shallow"),
    "addresses": ("shallow", "highway"),
    "surface-steadied": ("shallow", "highway", "residual"),
    "citations": ("shallow", "plain", "residual"),
}


def _errors(study: str, metric: str = "test_error") -> dict[str, np.ndarray]:
    return {arm: runs.final(metric) for arm, runs in experiments.arms(study).items()}


def facts() -> Facts:
    for study, arms in _SHOWN.items():
        for arm in arms:
            yield f"{study}-{arm}", percent(_errors(study)[arm].mean())
    yield from _across_tasks()
    pyramids = (_errors("addresses", metric) for metric in ("train_error", "test_error"))
    yield (
        "plain-pyramid-trails-trivial",
        all(e["plain"].mean() > e["trivial"].mean() for e in pyramids),
    )
    fitted, heard = _errors("speech", "train_error"), _errors("speech")
    gaps = (fitted[arm].mean() < 0.08 and heard[arm].mean() > 0.16 for arm in heard)
    yield "speech-is-short-of-data", all(gaps)
    graph = _errors("citations")
    yield "plain-graph-is-like-no-links", abs(np.mean(graph["plain"] - graph["trivial"])) < 0.06

    first, cow = _errors("surface"), _errors("surface-steadied")
    yield "surface-failures", str(sum((first[arm] > 0.5).sum() for arm in ("highway", "residual")))
    deep = max(cow[arm].max() for arm in ("plain", "highway", "residual"))
    yield "depth-helps-every-surface", deep < cow["shallow"].min()


def _across_tasks() -> Facts:
    def gaps(a: str, b: str, metric: str) -> np.ndarray:
        by_study = (_errors(study, metric) for study in _SHOWN)
        return np.array([np.mean(errors[a] - errors[b]) for errors in by_study])

    def shallow(metric: str) -> np.ndarray:
        return np.array([_errors(study, metric)["shallow"].mean() for study in _SHOWN])

    *others, cow, graph = shallow("train_error") / shallow("test_error")
    yield "only-the-cow-lacks-fit", cow > 0.95 and max(*others, graph) < 0.5
    surface = _errors("surface-steadied", "test_error")
    yield (
        "sums-cut-a-third",
        0.25 < 1 - surface["residual"].mean() / surface["plain"].mean() < 1 / 3,
    )
    underfits = gaps("plain", "shallow", "train_error") > 0.01
    yield "training-error-tells", underfits.tolist() == [False, True, True, False, True]
    yield "gates-and-sums-are-close", abs(gaps("highway", "residual", "test_error")).max() < 0.02
