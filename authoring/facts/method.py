from statistics import fmean

from authoring.facts.common import Facts, percent
from authoring.simulation import STUDIES, simulated
from skipnb import compare, experiments


def facts() -> Facts:
    yield from _worked_example()
    yield "studies", f"{STUDIES:,}"
    for seeds in (3, 5, 10, 20):
        nulls = list(simulated(0, seeds, smallest=1))
        covered = fmean(low < 0 < high for low, high in (c.interval for c in nulls))
        yield f"covered-{seeds}", percent(covered, 0)
        yield f"dismissed-{seeds}", percent(fmean(c.verdict == "negligible" for c in nulls), 0)
        for effect in (1, 3):
            found = [c.verdict == "larger" for c in simulated(effect, seeds, smallest=1)]
            yield f"found-{effect}-{seeds}", percent(fmean(found), 0)


def _worked_example() -> Facts:
    runs = experiments.get("degradation").recorded("laptop").where(shortcut="A")
    result = compare(runs.where(depth=56), runs.where(depth=20))
    deep, shallow = result.values
    for seed, (a, b) in enumerate(zip(deep, shallow, strict=True)):
        yield f"deep-{seed}", percent(a, 2)
        yield f"shallow-{seed}", percent(b, 2)
        yield f"gap-{seed}", _points(a - b)
    yield "mean", _points(result.difference)
    yield "spread", _points((deep - shallow).std(ddof=1))
    yield "low", _points(result.interval[0])
    yield "high", _points(result.interval[1])
    yield "example-is-undecided", result.verdict == "undecided" and len(deep) == 3


def _points(share: float) -> str:
    return f"{100 * share:.2f}".replace("-", "−")
