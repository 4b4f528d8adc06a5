import numpy as np

from authoring.facts.common import Facts, evidence, mean, percent
from skipnb.experiments.transfer import BACKBONES

QUOTED = {
    "He et al. 2015a": "3.57% 4% 5% 17% 28%",
    "exercise 4": "90% 5.6% 50%",
}


def facts() -> Facts:
    yield from _classification()
    yield from _detection()


def _slug(backbone: str) -> str:
    return backbone.lower().replace(" ", "-")


def _classification() -> Facts:
    runs = evidence("transfer")
    frozen, tuned = (
        {name: mean(runs, "test_error", frozen=still, **arm) for name, arm in BACKBONES.items()}
        for still in (True, False)
    )
    for name in ("ResNet-14", "random ResNet-14", "plain-38", "ResNet-38"):
        yield f"{_slug(name)}-frozen", percent(frozen[name])
    for name in ("ResNet-14", "random ResNet-14"):
        yield f"{_slug(name)}-tuned", percent(tuned[name])
    yield "plain-38-trails-random", frozen["plain-38"] > frozen["random ResNet-14"]
    yield "tuning-helps-all", all(tuned[name] < frozen[name] for name in BACKBONES)
    rest = max(error for name, error in tuned.items() if name != "plain-38")
    yield "plain-38-stays-behind", tuned["plain-38"] > rest + 0.1

    def on_cifar(name: str) -> float:
        probes = runs.where(frozen=True, **BACKBONES[name])
        return np.mean([run.measured["start"]["test_error"] for run in probes])

    trained = [name for name, arm in BACKBONES.items() if arm["pretrained"]]
    yield (
        "order-carries-over",
        sorted(trained, key=on_cifar) == sorted(trained, key=frozen.__getitem__),
    )
    tied = abs(on_cifar("plain-14") - on_cifar("ResNet-38")) < 0.01
    yield "tie-breaks-on-clothes", tied and frozen["plain-14"] > frozen["ResNet-38"] + 0.03


def _detection() -> Facts:
    runs = evidence("detection")
    scores = {
        name: np.mean([run.measured["boxes"]["ap"] for run in runs.where(**arm)])
        for name, arm in BACKBONES.items()
    }
    for name, score in scores.items():
        yield f"{_slug(name)}-map", percent(score)
    yield "relative-gain", percent(scores["ResNet-38"] / scores["plain-14"] - 1, 0)
    yield "map-gap-at-14", f"{100 * (scores['ResNet-14'] - scores['plain-14']):.1f}"
