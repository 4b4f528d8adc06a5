import numpy as np

from authoring.facts.common import Facts, evidence, mean, percent
from skipnb.comparison import interval
from skipnb.experiments.unet import score_of
from skipnb.experiments.unet_studies import AUGMENTATIONS, KEPT
from skipnb.training import Records

QUOTED = {
    "arithmetic": "69% 96%",
    "Ronneberger et al. 2015, Table 2": "92.0% 83% 77.6% 46%",
    "Long et al. 2015, Table 2": "59.4% 62.4%",
}


def facts() -> Facts:
    yield from _skips()
    yield from _window()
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

    yield "nuclei-no-skips-merged", percent(nuclei("no skips", "merged").mean())
    mended = nuclei("no skips", "rand_error") - nuclei("all skips", "rand_error")
    yield "skips-lower-nuclei-rand-error", interval(mended)[0] > 0
    saved = nuclei("no skips", "pixel_error") - nuclei("all skips", "pixel_error")
    yield "pixel-error-moves-a-tenth", round(100 * saved.mean(), 1) == 0.1
    kept, cut = (
        _scores(evidence("unet-one-skip").where(cut=KEPT[arm]), "pixel_error")
        for arm in ("all skips", "no skips")
    )
    yield "skips-lower-membrane-pixel-error", (kept < cut).all()
    yield "skips-gain-in-every-seed", (nuclei("all skips") > nuclei("no skips")).all()
    losses = (interval(nuclei("all skips") - nuclei(arm)) for arm in ("top only", "middle only"))
    yield "one-fine-skip-suffices", all(high < 0.01 for _, high in losses)


def _window() -> Facts:
    race, search = evidence("unet-window"), evidence("unet-window-rates")
    for name, model in (("window", "window_classifier"), ("rival", "unet")):
        yield f"{name}-pixel-error", percent(_scores(race.where(model=model), "pixel_error").mean())
    best = (
        min(search.where(model=model), key=lambda run: run.score("test_error"))
        for model in search.values("model")
    )
    yield "one-rate-suits-both", [*{run.config.recipe.lr for run in best}] == race.values("lr")


def _border_weights() -> Facts:
    plain, weighted = (evidence("unet-border-weights").where(border_weight=w0) for w0 in (0, 10))
    yield "nuclei-all-skips-merged", percent(_scores(plain, "merged").mean())
    yield "nuclei-weighted-merged", percent(_scores(weighted, "merged").mean())
    yield "nuclei-weighted-iou", percent(_scores(weighted, "iou").mean())


def _augmentation() -> Facts:
    arms = {name: evidence("unet-deformation").where(**arm) for name, arm in AUGMENTATIONS.items()}
    yield "scarce-train", percent(mean(arms["none"]))
    yield "scarce-test", percent(mean(arms["none"], "test_error"))
    for name in ("none", "deformed"):
        yield f"scarce-{name}-iou", percent(_scores(arms[name], "background_iou").mean())
    rises = (
        mean(arms["deformed"], m) - mean(arms["none"], m) for m in ("train_error", "test_error")
    )
    yield "augmenting-only-raises-training-error", next(rises) > 0.03 > 0.01 > abs(next(rises))


def _scores(runs: Records, score: str) -> np.ndarray:
    return np.array([score_of(run, score) for run in runs])


def _named(arm: str) -> str:
    return arm.replace(" ", "-")
