import numpy as np
from scipy.stats import gmean

from authoring.facts.common import Facts, evidence, mean, percent
from skipnb import datasets, probes
from skipnb.training import Records

QUOTED = {
    "Srivastava et al. 2015b": "60%",
    "arithmetic": "88% 0.005%",
    "the score of a diverged run": "100%",
}


def facts() -> Facts:
    yield from _biases()
    yield from _search()
    yield from _gates()
    yield from _convolutions()


def _biases() -> Facts:
    grid = evidence("highway-bias")

    def errors(depth: int, bias: int) -> np.ndarray:
        return grid.where(depth=depth, gate_bias=bias).final("train_error")

    def loss(depth: int, **bias: int) -> float:
        return mean(grid, "train_loss", depth=depth, **bias)

    yield "minus-2-suits-10-and-20", max(errors(10, -2).max(), errors(20, -2).max()) < 0.01
    yield "minus-2-diverges-at-50", all(run.diverged for run in grid.where(depth=50, gate_bias=-2))
    yield "minus-2-fails-at-100", errors(100, -2).min() > 0.85
    yield "minus-4-strains-at-100", errors(50, -4).max() < errors(100, -4).min() < 0.05
    yield "open-gates-suit-10", errors(10, 2).max() < 0.01

    plateau = grid.where(gate_bias=-10).final("train_loss")
    yield "plateau-lowest-loss", f"{np.floor(100 * plateau.min()) / 100:.2f}"
    yield "plateau-highest-loss", f"{np.ceil(100 * plateau.max()) / 100:.2f}"
    yield "10-from-minus-2-loss", f"{loss(10, gate_bias=-2):.3f}"
    gains = {depth: loss(depth, gate_bias=-10) / loss(depth) for depth in grid.values("depth")}
    yield "only-shallow-beat-plateau", max(gains[50], gains[100]) < 1.1 < min(gains[10], gains[20])


def _search() -> Facts:
    search = evidence("highway-depth")

    def best(kind: str, depth: int) -> Records:
        return search.where(model=f"{kind}_mlp", depth=depth).best()

    def loss(kind: str, depth: int) -> float:
        return gmean(best(kind, depth).final("train_loss"))

    def rate(kind: str, depth: int) -> float:
        return gmean([run.config.recipe.lr for run in best(kind, depth)])

    def activations(kind: str, *depths: int) -> set[str]:
        return {name for depth in depths for name in best(kind, depth).values("activation")}

    yield "networks-searched", f"{len(search):,}"
    yield "equal-at-10", 0.8 < loss("plain", 10) / loss("highway", 10) < 1.25
    yield "plain-loss-growth", f"{round(loss('plain', 100) / loss('plain', 10), -1):.0f}"
    yield "highway-loss-growth", f"{loss('highway', 100) / loss('highway', 10):.1f}"
    yield "loss-ratio-at-100", f"{loss('plain', 100) / loss('highway', 100):.0f}"
    for kind in ("plain", "highway"):
        yield f"{kind}-100-train", percent(mean(best(kind, 100)))
    yield "highway-takes-tenfold-rate", rate("highway", 100) > 10 * rate("plain", 100)
    starts = best("highway", 100).values("gate_bias")
    yield "highest-winning-bias", f"{max(starts):.1f}".replace("-", "−")
    yield "lowest-winning-bias", f"{min(starts):.1f}".replace("-", "−")

    yield "plain-winners-use-tanh", activations("plain", 20, 50, 100) == {"tanh"}
    yield "highway-winners-use-relu", activations("highway", *search.values("depth")) == {"relu"}
    diverged = Records(run for run in search if run.diverged)
    yield "only-relu-diverges", diverged.values("activation") == ["relu"]

    deep, shallow = (best("highway", depth).final("train_error") for depth in (100, 10))
    *others, worst = np.sort(deep - shallow)
    yield "depth-is-free-in-four-searches", len(others) == 4 and max(others) < 0.001 < worst
    yield "worst-search-points", f"{100 * worst:.1f}"


def _gates() -> Facts:
    inside = evidence("highway-gates")
    trained = Records(run for run in inside if not run.diverged)
    lost = [run.config.setting("gate_bias") for run in inside if run.diverged]
    yield "one-from-minus-3-diverges", lost == [-3]
    yield "fifty-layers-test", percent(trained.final("test_error").mean(), 0)

    def measured(name: str, bias: int) -> np.ndarray:
        return np.array([run.measured["gates"][name] for run in trained.where(gate_bias=bias)])

    lesions = measured("lesion_error", -4)
    early, late = lesions[:, :10].mean(1), lesions[:, 14:45].mean(1)
    yield "intact-train", percent(measured("intact_error", -4).mean())
    yield "worst-lesion-from-minus-4", percent(np.ceil(1000 * lesions.max()) / 1000)
    yield "worst-lesion-from-minus-3", percent(measured("lesion_error", -3).max())
    yield "early-lesion", percent(early.mean())
    yield "late-lesion", percent(late.mean())
    falls = -4 - measured("mean_bias", -4).mean(1)
    yield "minus-4-agrees", (early > late).all() and ((falls > 0) & (falls < 0.02)).all()

    digits = datasets.load(datasets.Data("mnist-sample", flat=True, test=64)).test_x
    drifts = [
        probes.gate_activity(run.model(), digits)["bias"] - run.config.setting("gate_bias")
        for run in inside.where(seed=0)
    ]
    yield "biases-sink-by-hundredths", all(d.median() < 0 and d.abs().max() < 0.1 for d in drifts)


def _convolutions() -> Facts:
    search = evidence("highway-conv")
    yield "conv-highway-test", percent(mean(search, "test_error", gated=True))
    yield "conv-plain-test", percent(mean(search, "test_error", gated=False))
    rates = search.values("lr")
    winners = [run for gated in (True, False) for run in search.where(gated=gated).best()]
    at_ends = [run.config.recipe.lr in (min(rates), max(rates)) for run in winners]
    yield "half-of-conv-winners-at-an-end", np.mean(at_ends) == 0.5
