import numpy as np

from authoring.facts.common import Facts, evidence, mean, percent
from skipnb.experiments.densenet import cost_of

QUOTED = {
    "He et al. 2016": "4.92%",
    "Huang et al. 2017": "4.62% 22.71% 4.51% 22.27% 3.46% 17.18% 22.58%",
    "the released ResNet-101": "23.6%",
}


def facts() -> Facts:
    runs = evidence("densenet")
    arms = {
        "dense-28": runs.where(depth=28),
        "resnet-14": runs.where(depth=14, width=8),
        "wide-resnet": runs.where(width=16),
    }
    test = {name: mean(arm, "test_error") for name, arm in arms.items()}
    for name, error in test.items():
        yield f"{name}-test", percent(error)

    wide, dense = (cost_of(arms[name][0].config) for name in ("wide-resnet", "dense-28"))
    yield "wide-resnet-costs-more", 1.25 < wide["multiply-adds"] / dense["multiply-adds"] < 1.4

    trains, tests = (
        [mean(runs, metric, options=run.config.options) for run in runs.where(seed=0)]
        for metric in ("train_error", "test_error")
    )
    yield "train-ranks-as-test", (np.argsort(trains) == np.argsort(tests)).all()
    yield "none-fits", min(trains) > 0.1
    yield from _reliance()


def _reliance() -> Facts:
    dense, chain = (evidence("densenet-reliance").where(chain=chain) for chain in (False, True))
    measured = [run.measured["reliance"] for run in dense]

    def cut(order: str, share: float) -> float:
        return np.mean([m["error"][order][m["shares"].index(share)] for m in measured]).item()

    yield "intact", percent(cut("random", 0))
    for order in ("lightest", "heaviest"):
        yield f"{order}-quarter", percent(cut(order, 0.25))
    yield "cut-networks-guess", cut("random", 1) > 0.88
    yield "an-eighth-costs-points", cut("random", 0.125) > cut("random", 0) + 0.03

    weights = np.full((3, 7, 7), np.nan)  # blocks × sources × readers
    weights[*np.transpose(measured[0]["connections"])] = np.mean([m["weight"] for m in measured], 0)
    spread = np.nanmin(weights / np.nanmax(weights, 1, keepdims=True), 1)[:, :-1].min() > 0.5
    inputs_least = not np.nanargmin(weights[1:], 1).any()
    yield "heat-map-is-as-told", spread and inputs_least and (np.diff(weights[2, :, -1]) > 0).all()

    errors = mean(chain, "test_error"), mean(dense, "test_error")
    yield "chain-test", percent(errors[0])
    yield "converged-test", percent(errors[1])
    yield "concatenation-gains", f"{100 * (errors[0] - errors[1]):.1f}"
    yield "chain-fits-worse", mean(chain) > mean(dense) + 0.01
    ours, theirs = (cost_of(runs[0].config) for runs in (chain, dense))
    size, work = (ours[cost] / theirs[cost] for cost in ("parameters", "multiply-adds"))
    yield "chain-is-as-told", abs(size - 1) < 0.05 and abs(work - 1.5) < 0.05
