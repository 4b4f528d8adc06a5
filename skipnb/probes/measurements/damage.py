"""What a network loses when parts of it are cut, shut or disturbed."""

import math
from itertools import combinations
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from skipnb import probes
from skipnb.models import Network
from skipnb.probes.common import copy_of, error_of, has_shortcut
from skipnb.probes.paths import count_shortcuts


def reuse(model: Network, x: Tensor, y: Tensor) -> dict[str, Any]:
    weights = probes.connection_weights(model)
    # A reader's weights are compared with each other: batch norm undoes their common scale.
    totals: dict[tuple[int, int], list[float]] = {}
    for (block, _, reader), weight in weights.items():
        totals.setdefault((block, reader), []).append(weight)
    share = {c: weight / max(totals[c[0], c[2]]) for c, weight in weights.items()}
    distant = sorted((c for c in weights if c[1] < c[2]), key=share.__getitem__)
    quarter = len(distant) // 4
    groups = {
        "none": [],
        "weakest": distant[:quarter],
        "strongest": distant[len(distant) - quarter :],
        "distant": distant,
    }
    return {
        "connections": [list(connection) for connection in weights],
        "weight": list(share.values()),
        "cut_loss": [probes.cut_connections(model, x, y, [c])["loss"] for c in weights],
        "groups": {name: probes.cut_connections(model, x, y, cut) for name, cut in groups.items()},
    }


@torch.no_grad()
def lesions(model: Network, x: Tensor, y: Tensor) -> dict[str, Any]:
    model = copy_of(model).eval()
    groups = probes.movable_blocks(model, x)
    movable = [index for group in groups for index in group]
    pairs = [pair for group in groups for pair in combinations(group, 2)]
    counts = [count for count in (1, 2, 5, 10, 20, 30) if count <= len(movable)]

    def error(**lesion: Any) -> float:
        damaged = probes.lesioned(model, **lesion)
        return error_of(torch.cat([damaged(part) for part in x.split(128)]), y)

    def draws(choices: list[Any], count: int) -> list[list[Any]]:
        return [[choices[i] for i in torch.randperm(len(choices))[:count]] for _ in range(3)]

    blocks = range(len(model.body))
    deletable = [i for i in blocks if i in movable or has_shortcut(model.body[i])]
    return {
        "intact": error(),
        "movable": movable,
        "single": [error(delete=[i]) if i in deletable else math.nan for i in blocks],
        "counts": counts,
        "deleted": [[error(delete=chosen) for chosen in draws(movable, n)] for n in counts],
        "swapped": [[error(swap=chosen) for chosen in draws(pairs, n)] for n in counts],
    }


def paths(model: Network, x: Tensor, y: Tensor) -> dict[str, Any]:
    lengths = range(count_shortcuts(model) + 1)
    norms = probes.path_gradients(model, x, y, lengths, samples=min(len(x), 20))
    return {"mean_norm": norms.mean(1).tolist()}


def thresholds(model: Network, x: Tensor, y: Tensor) -> dict[str, Any]:
    levels = [0, 0.003, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5]
    results = [probes.thresholded(model, x, y, level) for level in levels]
    return {
        "thresholds": levels,
        "error": [result["error"] for result in results],
        "shut": [fmean(result["shut"]) for result in results],
        "opening": results[0]["opening"],
    }


def surface(model: Network, x: Tensor, y: Tensor) -> dict[str, Any]:
    steps = [step / 10 for step in range(-10, 11)]
    return {"steps": steps, "loss": probes.loss_surface(model, x, y, steps).tolist()}
