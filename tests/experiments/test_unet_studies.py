from dataclasses import replace

from skipnb import experiments, probes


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
