import numpy as np

from authoring.facts.common import Facts, evidence, mean, percent
from skipnb.comparison import interval
from skipnb.experiments.unet import ARMS, score_of
from skipnb.experiments.unet_studies import KEPT
from skipnb.training import Records

QUOTED = {
    "arithmetic": "69% 96%",
    "Ronneberger et al. 2015, Table 2": "92.0% 83% 77.6% 46%",
    "Long et al. 2015, Table 2": "59.4% 62.4%",
}


def facts() -> Facts:
    yield from _skips()
    yield from _border_weights()
    yield from _augmentation()


def _skips() -> Facts:
    def nuclei(arm: str, score: str = "iou") -> np.ndarray:
        return _scores(evidence("unet-one-skip-nuclei").where(cut=KEPT[arm]), score)

    for arm in ("all skips", "no skips"):
        yield f"nuclei-{_named(arm)}-iou", percent(nuclei(arm).mean())
        yield f"nuclei-{_named(arm)}-rand-error", percent(nuclei(arm, "rand_error").mean())
        membranes = _scores(evidence("unet-one-skip").where(cut=KEPT[arm]), "background_iou")
        yield f"membranes-{_named(arm)}-iou", percent(membranes.mean())
    for merge in ("concat", "add"):
        merged = _scores(evidence("unet-merges").where(merge=merge), "background_iou")
        yield f"membranes-{merge}-iou", percent(merged.mean())
    for arm in ("all skips", "sliding window"):
        errors = _scores(evidence("unet-skips").where(**ARMS[arm]), "pixel_error")
        yield f"membranes-{_named(arm)}-pixel-error", percent(errors.mean())

    yield "skips-gain-in-every-seed", (nuclei("all skips") > nuclei("no skips")).all()
    losses = (interval(nuclei("all skips") - nuclei(arm)) for arm in ("top only", "middle only"))
    yield "one-fine-skip-suffices", all(high < 0.01 for _, high in losses)


def _border_weights() -> Facts:
    plain, weighted = (evidence("unet-border-weights").where(border_weight=w0) for w0 in (0, 10))
    yield "nuclei-all-skips-merged", percent(_scores(plain, "merged").mean())
    yield "nuclei-weighted-merged", percent(_scores(weighted, "merged").mean())
    yield "nuclei-weighted-iou", percent(_scores(weighted, "iou").mean())


def _augmentation() -> Facts:
    scarce = evidence("unet-augmentation")
    turned, deformed = (scarce.where(augment=True, elastic=spread) for spread in (0, 3))
    yield "turned-train", percent(mean(turned))
    yield "turned-test", percent(mean(turned, "test_error"))
    gain = _scores(deformed, "background_iou") - _scores(turned, "background_iou")
    yield "brief-study-saw-no-gain", gain.mean() <= 0


def _scores(runs: Records, score: str) -> np.ndarray:
    return np.array([score_of(run, score) for run in runs])


def _named(arm: str) -> str:
    return arm.replace(" ", "-")
