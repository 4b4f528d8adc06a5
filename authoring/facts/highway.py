import numpy as np
from scipy.stats import gmean

from authoring.facts.common import Facts, evidence, mean, percent
from skipnb.training import Records

QUOTED = {
    "Srivastava et al. 2015b": "60% 7.54% 8.39%",
    "He et al. 2015a": "6.43%",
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

    at_10 = {b: mean(grid, "train_loss", depth=10, gate_bias=b) for b in grid.values("gate_bias")}
    yield "open-gates-suit-10", max(at_10.values()) < 0.1 and min(at_10, key=at_10.__getitem__) >= 0
    yield "minus-2-suits-10-and-20", max(errors(10, -2).max(), errors(20, -2).max()) < 0.01
    yield "minus-2-fails-at-50-and-100", min(errors(50, -2).min(), errors(100, -2).min()) > 0.85
    yield "minus-4-strains-at-100", errors(50, -4).max() < errors(100, -4).min() < 0.05
    plateau = grid.where(gate_bias=-10).final("train_loss")
    yield "plateau-is-level", plateau.max() < 1.25 * plateau.min()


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

    yield "trials", f"{len(search.where(model='plain_mlp', depth=10, seed=0))}"
    yield "both-fit-at-10", max(mean(best(kind, 10)) for kind in ("plain", "highway")) < 0.002
    yield "plain-loss-growth", f"{round(loss('plain', 100) / loss('plain', 10), -1):.0f}"
    yield "highway-loss-growth", f"{loss('highway', 100) / loss('highway', 10):.0f}"
    yield "lead-at-100", f"{loss('plain', 100) / loss('highway', 100):.0f}"
    yield "highway-100-loss", f"{loss('highway', 100):.3f}"
    yield "one-layer-loss", f"{gmean(evidence('highway-one-layer').best().final('train_loss')):.3f}"
    for kind in ("plain", "highway"):
        yield f"{kind}-100-train", percent(mean(best(kind, 100)))
    yield "highway-takes-tenfold-rate", rate("highway", 100) > 10 * rate("plain", 100)
    yield "plain-winners-use-tanh", activations("plain", 20, 50, 100) == {"tanh"}
    winners = [run for depth in search.values("depth") for run in best("highway", depth)]
    yield "one-highway-winner-uses-tanh", len(Records(winners).where(activation="tanh")) == 1
    for depth in (10, 100):
        gates = [run.measured["openings"]["mean_gate"] for run in best("highway", depth)]
        yield f"open-at-{depth}", percent(np.mean(gates), 0)
        losses = search.where(model="highway_mlp", depth=depth).final("train_loss")
        yield f"good-trials-at-{depth}", f"{np.sum(losses < 0.05)}"
    alone = mean(evidence("highway-one-layer").best(), "test_error")
    tests = [mean(best("highway", depth), "test_error") for depth in search.values("depth")]
    yield "test-errors-agree", max(abs(error - alone) for error in tests) < 0.005
    diverged = Records(run for run in search if run.diverged)
    yield "only-relu-diverges", diverged.values("activation") == ["relu"]


def _gates() -> Facts:
    trained = Records(run for run in evidence("highway-gates") if not run.diverged)
    lesions = np.array([run.measured["gates"]["lesion_error"] for run in trained])
    yield "early-lesion", percent(lesions[:, :10].mean())
    yield "intact", percent(np.mean([run.measured["gates"]["intact_error"] for run in trained]))
    yield "late-lesion", percent(lesions[:, 14:45].mean())
    yield "a-late-layer-can-matter", lesions[:, 14:45].max() > 2 * lesions[:, :10].mean()
    ends = ((np.mean(r.measured["gates"]["mean_bias"]), r.config.options) for r in trained)
    yield "biases-sink", all(end < options["gate_bias"] for end, options in ends)


def _convolutions() -> Facts:
    highway, plain = (mean(evidence("highway-conv"), "test_error", gated=g) for g in (True, False))
    yield "conv-highway-leads", highway < plain
