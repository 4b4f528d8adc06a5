import numpy as np

from authoring.facts.common import Facts, evidence, mean, percent
from skipnb import experiments
from skipnb.experiments.transfer import BACKBONES, probe_error

QUOTED = {
    "He et al. 2015a": "3.57% 4% 5% 17% 28%",
    "Lin et al. 2017": "46.1% 56.3%",
    "exercise 4": "90% 5.6% 50%",
}


def facts() -> Facts:
    runs = experiments.get("degradation").recorded("reference", whole=False)

    def by_stage(depth: int, shortcut: str) -> np.ndarray:
        own = runs.where(depth=depth, shortcut=shortcut)
        return np.mean([[probe_error(run, stage) for stage in (1, 2, 3)] for run in own], 0)

    pixels = runs[0].measured["transfer"]["pixels"][1]
    resnets = np.array([by_stage(depth, "A") for depth in (20, 56)])
    yield "pixels", percent(pixels)
    yield "resnet-56-stage-2", percent(resnets[1, 1])
    yield "plain-56-stage-3", percent(by_stage(56, "none")[2])
    for name, shortcut in (("plain", "none"), ("resnet", "A")):
        yield f"{name}-56-cifar", percent(mean(runs, "test_error", depth=56, shortcut=shortcut))
    yield "resnets-beat-pixels", resnets.max() < pixels
    yield "last-stage-is-worst", (resnets.argmax(1) == 2).all()
    yield "gap-remains-at-20", by_stage(20, "none")[2] > resnets[0, 2] + 0.05
    short = [mean(evidence("transfer"), "test_error", frozen=True, **a) for a in BACKBONES.values()]
    yield "short-backbones-lose-to-pixels", min(short) > pixels
    for name, laterals in (("with-laterals", True), ("without", False)):
        (run,) = evidence("faster-rcnn-nuclei").where(laterals=laterals)
        yield f"nuclei-{name}", percent(run.measured["objects"]["ap"]["1"][0], 0)
    yield "cut-detector-underfits", mean(evidence("faster-rcnn-nuclei"), laterals=False) > 0.9
