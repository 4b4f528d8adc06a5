import numpy as np

from authoring.facts.common import Facts, arm_errors, evidence, mean, percent
from skipnb import experiments
from skipnb.experiments.degradation import TRAINED, UNTRAINED
from skipnb.experiments.transfer import BACKBONES, probe_error

QUOTED = {
    "He et al. 2015a": "3.57% 4% 5% 17% 28%",
    "Lin et al. 2017": "46.1% 56.3%",
    "exercise 4": "90% 5.6% 50%",
}


def facts() -> Facts:
    runs = evidence("frozen-features")

    def by_stage(depth: int, shortcut: str, state: dict = TRAINED) -> np.ndarray:
        own = runs.where(depth=depth, shortcut=shortcut, **state)
        return np.mean([[probe_error(run, stage) for stage in (1, 2, 3)] for run in own], 0)

    pixels = runs[0].measured["transfer"]["pixels"][1]
    resnets = np.array([by_stage(depth, "A") for depth in (20, 56)])
    yield "pixels", percent(pixels)
    yield "resnet-56-stage-2", percent(resnets[1, 1])
    yield "untrained-56-stage-2", percent(by_stage(56, "A", UNTRAINED)[1])
    yield "plain-56-stage-3", percent(by_stage(56, "none")[2])
    plain = [run.measured["transfer"] for run in runs.where(depth=56, shortcut="none")]
    fresh = np.mean([own["fresh"][2][1] for own in plain]).item()
    yield "plain-56-fresh", percent(fresh)
    untrained = by_stage(56, "A", UNTRAINED)[2]
    yield "plain-56-loses-to-untrained", min(fresh, by_stage(56, "none")[2]) > untrained > pixels
    yield "resnets-beat-pixels", resnets.max() < pixels
    yield "last-stage-is-worst", (resnets.argmax(1) == 2).all()
    yield "plain-starts-as-well", abs(by_stage(20, "none")[0] - resnets[0, 0]) < 0.015
    short = [mean(evidence("transfer"), "test_error", frozen=True, **a) for a in BACKBONES.values()]
    yield "short-backbones-lose-to-pixels", min(short) > pixels
    yield from _imagenet()
    for name, laterals in (("with-laterals", True), ("without", False)):
        (run,) = evidence("faster-rcnn-nuclei").where(laterals=laterals)
        yield f"nuclei-{name}", percent(run.measured["objects"]["ap"]["1"][0], 0)
    yield "cut-detector-underfits", mean(evidence("faster-rcnn-nuclei"), laterals=False) > 0.9
    yield from _blood()


def _imagenet() -> Facts:
    runs = evidence("imagenet-features")
    trained, random = (  # stages × numbers of labels
        np.mean([run.measured["transfer"]["stored"] for run in runs.where(imagenet=imagenet)], 0)
        for imagenet in (True, False)
    )
    pixels, lead = runs[0].measured["transfer"]["pixels"][1], random - trained
    yield "full-size-pixels", percent(pixels)
    yield "imagenet-stage-1", percent(trained[0, 1])
    yield "random-stage-1", percent(random[0, 1])
    yield "random-gives-over-half", pixels - random[0, 1] > lead[0, 1]
    yield "imagenet-adds-four-points", abs(lead[:3, 1] - 0.04).max() < 0.01
    yield "few-labels-widen-the-lead", (lead[:3, 0] > lead[:3, 1]).all()
    yield "imagenets-last-stage-adds-nothing", lead[3].max() < 0.005


def _blood() -> Facts:
    ap = {  # kinds of cell, from small to large × overlaps
        arm: np.mean([[run.measured["objects"]["ap"][kind] for kind in "123"] for run in runs], 0)
        for arm, runs in experiments.arms("faster-rcnn").items()
    }
    full, cut = ap["ImageNet"], ap["ImageNet, no laterals"]
    random, random_cut = ap["random"], ap["random, no laterals"]
    for name, own in {"full": full, "cut": cut, "random": random, "random-cut": random_cut}.items():
        yield f"blood-{name}", percent(own.mean())
    for cell, loss in zip(("platelet", "red", "white"), (full - cut).mean(1), strict=True):
        yield f"blood-{cell}-loses", f"{100 * loss:.0f}"
    yield "blood-imagenet-adds", f"{100 * (full - random).mean():.1f}"
    yield "blood-no-platelets", max(cut[0].max(), random_cut[0].max()) < 0.05
    yield "blood-white-still-found", min(cut[2, 0], random_cut[2, 0]) > full[2, 0] - 0.02
    yield "blood-random-leads-when-cut", random_cut.mean() > cut.mean() + 0.01
    fits = arm_errors("faster-rcnn", "train_error")
    worse = (fits[f"{start}, no laterals"] > fits[start] for start in ("ImageNet", "random"))
    yield "blood-cut-fits-worse", all(worse)
