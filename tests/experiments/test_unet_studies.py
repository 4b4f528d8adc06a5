from dataclasses import replace

import pytest
from helpers import invented

from skipnb import experiments, probes
from skipnb.training import Records

CLAIMS = {claim.id: claim for claim in experiments.CLAIMS}


def macs(config):
    """Of one training tile. An unpadded network reads a margin around it."""
    model = config.build()
    side = config.recipe.tile + (0 if model.padded else 2 * model.context)
    return probes.count_macs(model, (1, 1, side, side))


def test_every_choice_of_skips_costs_the_same():
    studies = map(experiments.get, ("unet-one-skip", "unet-merges"))
    runs = [run for study in studies for run in study.configs("reference") if run.seed == 0]
    assert len(runs) == 7 and len({(macs(run), run.recipe) for run in runs}) == 1


def test_the_window_is_the_narrowest_that_gets_the_unets_compute():
    trials = experiments.get("unet-window-rates").configs("reference")
    unets, windows = ([t for t in trials if t.model == m] for m in ("unet", "window_classifier"))
    assert [(t.recipe, t.data) for t in unets] == [(t.recipe, t.data) for t in windows]
    narrower = replace(windows[0], options={"width": windows[0].options["width"] - 1})
    assert macs(narrower) < macs(unets[0]) <= macs(windows[0]) < 1.25 * macs(unets[0])


def verdict(name, score, by_arm, **final):
    """Of invented records, in which `by_arm` gives one score from a run's settings."""
    claim, records = CLAIMS[name], []
    for config in claim.experiment.configs("reference"):
        scores = {"iou": 0.8, "background_iou": 0.6, "true_objects": 100}
        scores[score] = by_arm(config.setting) * (1 + config.seed / 1000)
        run = invented(config, train_loss=0.1, **{"train_error": 0.05, "test_error": 0.1} | final)
        records.append(replace(run, measured={"masks": {"single": scores}}))
    return claim.compare(Records(records))[1]


@pytest.mark.parametrize(
    ("name", "score", "by_arm", "expected"),
    [
        ("skips-find-membranes", "background_iou", lambda s: 0.7 - len(s("cut")) / 50, "holds"),
        ("skips-find-nuclei", "iou", lambda s: 0.4 - len(s("cut")) / 50, "not testable"),
        ("skips-lower-rand-error", "rand_error", lambda s: 0.3 + len(s("cut")) / 20, "holds"),
        ("skips-lower-warping-error", "warping_error", lambda s: 1e-3, "negligible"),
        ("top-skip-matters-most", "iou", lambda s: 0.7 if 0 in s("cut") else 0.8, "holds"),
        ("top-skip-matters-most", "iou", lambda s: 0.8, "not testable"),
        ("border-weights-separate", "merged", lambda s: 20 - s("border_weight"), "holds"),
        ("border-weights-separate", "merged", lambda s: 4 - s("border_weight") / 3, "not testable"),
        ("border-weights-split", "split", lambda s: 1 + s("border_weight"), "holds"),
        ("border-weights-cost-iou", "iou", lambda s: 0.7 + s("border_weight") / 100, "reversed"),
    ],
)
def test_the_claims_read_the_arms_that_they_name(name, score, by_arm, expected):
    assert verdict(name, score, by_arm) == expected


@pytest.mark.parametrize("name", ["elastic-deformation-helps", "augmentation-helps-unet"])
def test_deformation_is_judged_only_against_a_baseline_that_overfits(name):
    gains = "background_iou", lambda setting: 0.6 + setting("elastic") / 100
    assert verdict(name, *gains) == "holds"
    assert verdict(name, *gains, train_error=0.09) == "not testable"
