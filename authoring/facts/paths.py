import math
from typing import Any

import numpy as np
import torch

from authoring.facts.common import Facts, evidence, mean, percent
from skipnb import datasets, models, probes
from skipnb.experiments.degradation import TRAINED, UNTRAINED
from skipnb.experiments.lesions import FRESH, STORED, rise, single_rise
from skipnb.experiments.paths import NETWORKS, gradient_shares, single_damage
from skipnb.probes.statistics import with_fresh_statistics
from skipnb.training import Record, Records

QUOTED = {
    "Veit et al. 2016": "0.45% 20%",
    "Huang et al. 2016": "6.41% 5.25%",
    "counting paths": "92%",
}
BLOCKS = 54
STAGE_STARTS = [0, 18, 36]


def facts() -> Facts:
    yield from _lesions()
    yield from _statistics()
    yield from _gradients()
    yield from _stochastic_depth()
    yield from _probes()


def _runs(network: str) -> Records:
    return evidence("paths").where(**NETWORKS[network])


def _measured(network: str, probe: str, name: str) -> np.ndarray:
    """The mean over seeds."""
    return np.array([run.measured[probe][name] for run in _runs(network)], float).mean(0)


def _after(network: str, kind: str, count: int) -> float:
    """The test error after so many random lesions."""
    counts = _runs(network)[0].measured["lesions"]["counts"]
    return _measured(network, "lesions", kind)[counts.index(count)].mean()


def _rises(network: str) -> np.ndarray:
    """In test error, as each block is deleted."""
    return _measured(network, "lesions", "single") - _measured(network, "lesions", "intact")


def _lesions() -> Facts:
    for network in ("plain-20", "ResNet-20", "ResNet-110"):
        damage = np.mean([single_damage(run) for run in _runs(network)])
        yield f"{network.lower()}-mean-rise", f"{100 * damage:.1f}"
    lesions = [run.measured["lesions"] for run in _runs("ResNet-110")]
    rises = [np.array(own["single"])[own["movable"]] - own["intact"] for own in lesions]
    yield "resnet-110-median-rise", f"{100 * np.median(rises):.1f}"
    worst = np.argsort(-_rises("ResNet-110"))[:3]
    yield "stage-starts-are-vital", worst[0] == 0 and sorted(worst) == STAGE_STARTS
    plain = (_measured("plain-20", "lesions", kind) for kind in ("single", "deleted", "swapped"))
    yield "any-lesion-destroys-plain", all(np.nanmin(errors) > 0.8 for errors in plain)

    intact = _measured("ResNet-110", "lesions", "intact").item()
    yield "intact", percent(intact, 0)
    yield "ten-deleted", percent(_after("ResNet-110", "deleted", 10), 0)
    few = max(_after("ResNet-110", "swapped", count) for count in (1, 2))
    yield "two-swaps-are-cheap", few - intact < 0.01


def _gradients() -> Facts:
    runs, norms = _runs("ResNet-110"), _measured("ResNet-110", "paths", "mean_norm")
    r = np.exp(np.polyfit(range(BLOCKS + 1), np.log(norms), 1)[0])
    yield "branch-factor", f"{r:.2f}"
    untrained = _untrained_factor(runs[0])
    yield "untrained-factor", f"{untrained:.1f}"
    yield "training-halves-the-factor", 0.45 < r / untrained < 0.55
    yield "mean-length", f"{BLOCKS * r / (1 + r):.0f}"
    yield "mean-length-by-squares", f"{BLOCKS * r**2 / (1 + r**2):.1f}"
    shares = np.mean([gradient_shares(run) for run in runs], 0)
    yield "share-of-lengths-5-to-17", percent(shares[5:18].sum(), 0)
    yield "gradient-peaks-near-11", abs(shares.argmax() - 11) <= 1
    yield "paths-mostly-cancel", 200 < _summed_over_real(runs[0]) < 1000


def _untrained_factor(run: Record) -> float:
    clothes = datasets.load(datasets.Data("fashion-mnist-sample", size=12))
    x, y, lengths = clothes.train_x[:32], clothes.train_y[:32], range(0, BLOCKS + 1, 18)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model: Any = with_fresh_statistics(models.preact_resnet(**run.config.options), x)
        norms = probes.path_gradients(model, x, y, lengths, samples=2).mean(1)
    return np.exp(np.polyfit(lengths, norms.log().numpy(), 1)[0])


def _statistics() -> Facts:
    deep = evidence("lesions").where(depth=56)
    draws = [run.measured["deletions"]["draws"] for run in deep]
    intact = np.mean([own["intact"][STORED] for own in draws]).item()
    stored, fresh = np.mean([own["deleted"]["10"] for own in draws], (0, 1))
    yield "reference-intact", percent(intact, 0)
    yield "ten-stored", percent(stored, 0)
    yield "ten-fresh", percent(fresh, 0)
    yield "most-damage-is-stale", stored - fresh > (stored - intact) / 2
    yield "resnet-56-inner-rise", f"{100 * np.mean([single_rise(r, STORED) for r in deep]):.1f}"

    def single(runs: Records) -> np.ndarray:
        return np.array([run.measured["deletions"]["single"] for run in runs], float).mean(0)

    whole = np.mean([run.measured["deletions"]["intact"][STORED] for run in deep])
    rises = single(deep)[:, STORED].reshape(3, -1)[:, 1:] - whole
    yield "resnet-56-median-rise", f"{100 * np.median(rises):.1f}"
    yield "early-blocks-cost-most", rises.argmax() == 0 and rises.max() > 5 * np.median(rises)
    plain = single(evidence("lesions").where(shortcut="none"))
    yield "fresh-statistics-leave-plain-guessing", np.nanmean(plain[:, FRESH]) > 0.8


def _summed_over_real(run: Record) -> float:
    """The sum of the paths' gradient norms, over the norm of the whole gradient."""
    model, clothes = run.model(), datasets.load(datasets.Data("fashion-mnist-sample", size=12))
    stream = model.stem(clothes.train_x[:32])
    loss = torch.nn.functional.cross_entropy(model.head(model.body(stream)), clothes.train_y[:32])
    norms = run.measured["paths"]["mean_norm"]
    summed = sum(math.comb(BLOCKS, length) * norm for length, norm in enumerate(norms))
    return summed / torch.autograd.grad(loss, stream)[0].norm().item()


def _stochastic_depth() -> Facts:
    for name, survival in (("ordinary", 1), ("stochastic", 0.5)):
        runs = evidence("stochastic-depth").where(survival=survival)
        yield f"{name}-train", percent(mean(runs))
        yield f"{name}-test", percent(mean(runs, "test_error"))
        yield f"{name}-loss", f"{mean(runs, 'test_loss'):.2f}"
        for kind, statistics in (("stored", STORED), ("fresh", FRESH)):
            rises = [rise(run, "deleted", 10, statistics) for run in runs]
            yield f"{name}-ten-{kind}", f"{100 * np.mean(rises):.0f}"
    ours = runs[0].config
    steps = ours.recipe.length(ours.data.train or 0)[1]
    yield "stochastic-run-is-short", steps < 5000 and 30 * steps < 500 * 45_000 / 128


def _probes() -> Facts:
    def errors(**arm: Any) -> list[np.ndarray]:
        """Of the own probes and of the borrowed ones: each (stages, blocks)."""
        found = [run.measured["readouts"] for run in evidence("block-probes").where(**arm)]
        return [np.mean([f[k] for f in found], 0).reshape(3, -1) for k in ("own", "borrowed")]

    _, borrowed = errors(shortcut="none")
    yield "plain-borrowing-guesses", borrowed[:, -2].min() > 0.8
    own, borrowed = errors(depth=20, shortcut="A")
    yield "resnet-20-borrowing-costs", f"{100 * (borrowed - own)[-1, -2]:.1f}"
    own, borrowed = errors(depth=56, **TRAINED)
    yield "borrowed-probe-improves-steadily", np.diff(borrowed).max() < 0
    yield "borrowed-probe-starts-wrong", borrowed[:2, 0].min() > 0.5
    own, borrowed = errors(**UNTRAINED)
    yield "untrained-first-probe", percent(own[0, 0], 0)
    yield "untrained-last-probe", percent(own[-1, -1], 0)
    yield "untrained-borrowing-improves", (borrowed[:, -1] < borrowed[:, 0]).all()
