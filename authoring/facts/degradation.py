import numpy as np

from authoring.facts.common import Facts, evidence, mean, percent
from skipnb import experiments
from skipnb.training import Records

QUOTED = {
    "He et al. 2015a": "8.75% 6.97% 27.94% 28.54% 27.88% 25.03% 60%",
    "exercise 4's colleague": "12% 17%",
}
PAPER_ERRORS = {20: 0.0875, 56: 0.0697}


def facts() -> Facts:
    controls = evidence("degradation-controls")
    for depth in (8, 32):
        yield f"tuned-{depth}-after-12", percent(mean(controls, epochs=12, depth=depth))
        yield f"adam-{depth}", percent(mean(evidence("degradation-adam"), depth=depth))

    adam, sgd = (
        mean(runs, depth=32) - mean(runs, depth=8)
        for runs in (evidence("degradation-adam"), controls.where(epochs=4))
    )
    yield "adam-keeps-the-gap", abs(adam - sgd) < 0.03

    yield from _depths()
    yield from _gradients()
    yield from _small_study()
    yield from _full_size()
    yield from _precisions()


def _depths() -> Facts:
    runs = evidence("degradation")
    plain, residual = runs.where(shortcut="none"), runs.where(shortcut="A")
    for depth in (20, 56):
        yield f"plain-{depth}-train", percent(mean(plain, depth=depth))
    yield "plain-56-test", percent(mean(plain, "test_error", depth=56))
    yield "resnet-56-train", percent(mean(residual, depth=56))
    yield "resnet-56-test", percent(mean(residual, "test_error", depth=56))
    shallow, middle, deep = (mean(plain, depth=depth) for depth in (8, 20, 56))
    yield "plain-gains-then-loses", 0 < shallow - middle < 0.03 < deep - shallow
    excess = runs.curves("train_error")[:, -1] - runs.final("train_error")
    yield "curves-end-a-little-higher", excess.min() > 0 and excess.max() < 0.05
    gains = _gains_from_depth(residual)
    yield "reference-gain", f"{100 * gains.mean():.1f}"
    yield "every-seed-gains", gains.min() > 0


def _gains_from_depth(runs: Records) -> np.ndarray:
    return runs.where(depth=20).final("test_error") - runs.where(depth=56).final("test_error")


def _gradients() -> Facts:
    def growth(shortcut: str) -> np.ndarray:
        """From the last block back to the first layer: (seeds, epochs)."""
        runs = evidence("degradation").where(depth=56, shortcut=shortcut)
        norms = np.array([[flow["gradient"] for flow in run.measured["flow"]] for run in runs])
        return norms[..., 0] / norms[..., -1]

    plain, residual = growth("none"), growth("A")
    yield "gradient-starts-thousandfold", plain[:, 0].min() > 1000
    yield "residual-starts-thirtyfold", 25 < residual[:, 0].mean() < 40
    yield "explosion-ends-early", plain[:, 2].mean() < residual[:, 2].mean()


def _small_study() -> Facts:
    runs = experiments.get("degradation").recorded("laptop").where(shortcut="A")
    yield "small-resnet-56-train", percent(mean(runs, depth=56))
    yield "small-resnet-56-test", percent(mean(runs, "test_error", depth=56))
    yield "small-study-slopes-up", _gains_from_depth(runs).max() < 0


def _full_size() -> Facts:
    runs = experiments.get("degradation-full-size").recorded("paper", whole=False)
    plain, residual = runs.where(shortcut="none"), runs.where(shortcut="A")
    yield "two-long-seeds", len(runs) == 8 and len(runs.values("seed")) == 2
    for depth in (20, 56):
        for name, own in (("plain", plain), ("resnet", residual)):
            errors = own.where(depth=depth).final("test_error")
            yield f"long-{name}-{depth}", ", ".join(percent(error, 2) for error in errors)
        yield f"long-plain-{depth}-train", percent(mean(plain, depth=depth))
    gains = _gains_from_depth(residual)
    fits = mean(residual, depth=56) < mean(residual, depth=20)
    yield "long-runs-rank-as-told", fits and _gains_from_depth(plain).max() < 0 < gains.min()
    best = residual.where(depth=56).final("test_error").min()
    yield "long-seeds-disagree", gains.min() < 0.003 and abs(best - PAPER_ERRORS[56]) < 0.002
    test = residual.where(depth=20).curves("test_error").mean(0)
    yield "before-the-cut", percent(test[81])
    yield "after-the-cut", percent(test[82])
    flows = (flow for run in plain.where(depth=56) for flow in run.measured["flow"])
    weakest = min(flow["gradient"][0] / flow["gradient"][-1] for flow in flows)
    yield "long-gradient-shrinks-to-a-quarter", 0.2 < weakest < 0.3
    for name, scale in (("full-size", "laptop"), ("paper-recipe", "paper")):
        lone = experiments.get("resnet20").recorded(scale)
        yield f"{name}-test", percent(mean(lone, "test_error"), 2)
    small = evidence("degradation").where(shortcut="A")
    ratios = [mean(small, "test_error", depth=d) / error for d, error in PAPER_ERRORS.items()]
    yield "about-twice-the-papers", min(ratios) > 1.7 and max(ratios) < 2.3


def _precisions() -> Facts:
    runs = evidence("degradation")
    full = {run.config for run in runs if run.environment["precision"] == "float32"}
    told = (*runs.where(depth=8), *runs.where(depth=20, seed=0))
    yield "precisions-are-as-told", full == {run.config for run in told}
    unmixed = Records(run for run in runs if run.config.seed != 0)
    claims = [claim for claim in experiments.CLAIMS if claim.experiment.name == "degradation"]
    alike = (claim.compare(unmixed)[1] == claim.compare(runs)[1] for claim in claims)
    yield "verdicts-need-no-mixed-seed", all(alike)
