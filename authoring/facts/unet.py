import numpy as np

from authoring.facts.common import Facts, evidence, mean, percent
from skipnb import probes
from skipnb.experiments.unet import ARMS
from skipnb.training import Records

QUOTED = {"arithmetic": "69% 96%"}


def facts() -> Facts:
    yield from _skips()
    yield from _border_weights()
    yield from _augmentation()


def _skips() -> Facts:
    def nuclei(arm: str, score: str = "iou") -> np.ndarray:
        return _scores(_nuclei(arm), score)

    def membranes(arm: str, score: str = "background_iou") -> np.ndarray:
        return _scores(_membranes(arm), score)

    size = probes.count_parameters(_nuclei("all skips")[0].config.build())
    yield "parameters", f"{round(size, -3):,}"
    for arm in ("all skips", "no skips", "added", "sliding window"):
        yield f"nuclei-{_named(arm)}-iou", percent(nuclei(arm).mean())
    for arm in ("all skips", "no skips"):
        yield f"nuclei-{_named(arm)}-pixel-error", percent(nuclei(arm, "pixel_error").mean())
    for arm in ("all skips", "no skips", "added"):
        yield f"membranes-{_named(arm)}-iou", percent(membranes(arm).mean())
    for arm in ("all skips", "sliding window"):
        yield f"membranes-{_named(arm)}-pixel-error", percent(membranes(arm, "pixel_error").mean())

    def near_whole(arm: str) -> bool:
        gaps = (iou(arm).mean() - iou("all skips").mean() for iou in (nuclei, membranes))
        return all(abs(gap) < 0.011 for gap in gaps)

    yield "skips-gain-in-every-seed", (nuclei("all skips") > nuclei("no skips")).all()
    yield "one-cut-costs-little", all(near_whole(arm) for arm in ARMS if arm.endswith("cut"))
    yield "merges-score-alike", near_whole("added")
    lead = nuclei("all skips").mean() - nuclei("sliding window").mean()
    yield "window-competes-on-nuclei", lead < 0.01


def _border_weights() -> Facts:
    arms = {
        "no-skips": _nuclei("no skips"),
        "all-skips": _nuclei("all skips"),
        "weighted": _nuclei("all skips", border_weight=10),
    }
    for name, runs in arms.items():
        merged = _scores(runs, "merged") / _scores(runs, "true_objects")
        yield f"nuclei-{name}-merged", percent(merged.mean())
    iou, rand = (
        {name: _scores(runs, score).mean() for name, runs in arms.items()}
        for score in ("iou", "rand_error")
    )
    yield "nuclei-weighted-iou", percent(iou["weighted"])
    for name in ("all-skips", "weighted"):
        yield f"nuclei-{name}-rand-error", percent(rand[name], 0)
    worse = iou["weighted"] < iou["all-skips"] and rand["weighted"] > rand["all-skips"]
    yield "border-weights-have-a-price", worse


def _augmentation() -> Facts:
    def iou(runs: Records, view: str = "single") -> float:
        return _scores(runs, "background_iou", view).mean()

    scarce, whole = evidence("unet-augmentation"), _membranes("all skips")
    unaugmented = scarce.where(augment=False)
    turned, deformed = (iou(scarce.where(augment=True, elastic=e)) for e in (0, 3))
    yield "turned-iou", percent(turned)
    yield "deformed-iou", percent(deformed)
    yield "unaugmented-train", percent(mean(unaugmented))
    yield "turning-gains-nothing", turned < iou(unaugmented)
    yield "more-sections-help", iou(whole) > max(iou(unaugmented), turned, deformed)
    yield "rotation-points", f"{100 * (iou(whole, 'rotated') - iou(whole)):.1f}"


def _nuclei(arm: str, border_weight: int = 0) -> Records:
    return evidence("unet-nuclei").where(border_weight=border_weight, **ARMS[arm])


def _membranes(arm: str) -> Records:
    return evidence("unet-skips").where(**ARMS[arm])


def _scores(runs: Records, score: str, view: str = "single") -> np.ndarray:
    return np.array([run.measured["masks"][view][score] for run in runs])


def _named(arm: str) -> str:
    return arm.replace(" ", "-")
