import numpy as np
from scipy.stats import spearmanr

from authoring.facts.common import Facts, evidence, mean, percent
from skipnb import probes

QUOTED: dict[str, str] = {}


def facts() -> Facts:
    yield from _comparison()
    yield from _reuse()


def _comparison() -> Facts:
    runs = evidence("densenet")
    arms = {
        "dense-28": runs.where(depth=28),
        "resnet-14": runs.where(depth=14, width=8),
        "wide-resnet": runs.where(width=16),
    }
    test = {name: mean(arm, "test_error") for name, arm in arms.items()}
    for name, error in test.items():
        yield f"{name}-test", percent(error)
    deeper = [mean(runs, "test_error", depth=depth, width=8) for depth in (26, 38)]
    yield "deeper-resnets-gain-nothing", min(deeper) >= test["resnet-14"]

    networks = {name: arm[0].config.build() for name, arm in arms.items()}
    size = {name: probes.count_parameters(network) for name, network in networks.items()}
    work = {name: probes.count_macs(network, (1, 3, 16, 16)) for name, network in networks.items()}
    for name in ("dense-28", "resnet-14"):
        yield f"{name}-parameters", f"{round(size[name], -3):,}"
    larger, dearer = (cost["wide-resnet"] / cost["dense-28"] for cost in (size, work))
    yield "wide-resnet-costs-more", 3.5 < larger < 4 and 1.25 < dearer < 1.4

    trains, tests = (
        [mean(runs, metric, options=run.config.options) for run in runs.where(seed=0)]
        for metric in ("train_error", "test_error")
    )
    yield "train-ranks-as-test", (np.argsort(trains) == np.argsort(tests)).all()
    yield "none-fits", min(trains) > 0.1


def _reuse() -> Facts:
    reuse = [run.measured["reuse"] for run in evidence("densenet-reuse")]

    def after_cutting(group: str, score: str) -> np.ndarray:
        return np.array([run["groups"][group][score] for run in reuse])

    yield "intact-train", percent(after_cutting("none", "error").mean())
    for group in ("distant", "weakest", "strongest"):
        yield f"{group}-cut-train", percent(after_cutting(group, "error").mean())
    yield "distant-cut-at-chance", after_cutting("distant", "error").mean() > 0.88
    weakest, strongest = after_cutting("weakest", "loss"), after_cutting("strongest", "loss")
    yield "strongest-cut-raises-loss-more", (strongest > weakest).all()

    weight, loss = (np.mean([run[name] for run in reuse], 0) for name in ("weight", "cut_loss"))
    yield "connections", f"{len(weight)}"
    yield "weight-damage-correlation", f"{spearmanr(weight, loss).statistic:.2f}"
    block, source, _ = np.transpose(reuse[0]["connections"])
    rows = [
        [loss[(block == b) & (source == s)].mean() for s in np.unique(source)]
        for b in np.unique(block)
    ]
    yield "block-input-is-missed-most", (np.argmax(rows, axis=1) == 0).all()
