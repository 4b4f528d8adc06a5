"""Deleting and swapping blocks, with the batch statistics as stored and taken afresh.

A lesion changes what later layers receive, so their stored means and variances go stale. The two
protocols tell that damage from the loss of what the block computed.
"""

import math
from itertools import combinations
from typing import Any

import torch
from torch import Tensor, nn

from skipnb import probes
from skipnb.models import Network
from skipnb.probes.common import copy_of, error_of, has_shortcut
from skipnb.probes.statistics import with_fresh_statistics

FOR_STATISTICS, FOR_ONE, FOR_A_DRAW = 256, 2048, 512  # images; the first are never scored
DRAWS = 30
COUNTS = {"deleted": (2, 5, 10, 15, 20), "swapped": (1, 2, 5, 10)}


@torch.no_grad()
def deletions(model: Network, x: Tensor, y: Tensor) -> dict[str, Any]:
    """Each error is a pair: with stored statistics, then with fresh ones."""
    model = copy_of(model).eval()
    edge = min(FOR_STATISTICS, len(x) // 2)
    sample, x, y = x[:edge], x[edge:], y[edge:]

    def errors(images: int, **lesion: Any) -> list[float]:
        damaged = probes.lesioned(model, **lesion)
        return [
            _error(network, x[:images], y[:images])
            for network in (damaged, with_fresh_statistics(damaged, sample))
        ]

    groups = probes.movable_blocks(model, x)
    movable = {index for group in groups for index in group}
    residual = [has_shortcut(block) for block in model.body]
    measured: dict[str, Any] = {
        "intact": errors(FOR_ONE),
        "single": [
            errors(FOR_ONE, delete=[index]) if index in movable or own else [math.nan] * 2
            for index, own in enumerate(residual)
        ],
    }
    # A stage's first block makes the features that the others refine, so the draws leave it be.
    groups = [[index for index in group if index] for group in groups]
    measured["inner"] = inner = [index for group in groups for index in group]
    if not all(residual):  # one deletion is enough to ruin a plain network
        return measured
    pairs = [pair for group in groups for pair in combinations(group, 2)]
    choices: dict[str, list[Any]] = {"deleted": inner, "swapped": pairs}
    draws = min(DRAWS, len(x))  # so that a trial on two images is quick
    measured["draws"] = {"intact": errors(FOR_A_DRAW)}
    for kind, lesion in (("deleted", "delete"), ("swapped", "swap")):
        pool = choices[kind]
        measured["draws"][kind] = {
            str(count): [errors(FOR_A_DRAW, **{lesion: _draw(pool, count)}) for _ in range(draws)]
            for count in COUNTS[kind]
            if count <= len(pool)
        }
    return measured


def _draw(pool: list[Any], count: int) -> list[Any]:
    return [pool[index] for index in torch.randperm(len(pool))[:count]]


def _error(model: nn.Module, x: Tensor, y: Tensor) -> float:
    return error_of(torch.cat([model(part) for part in x.split(128)]), y)
