"""What a DenseNet loses when its readers are denied equal numbers of channels.

A block's input is many times wider than a layer's output, so whole connections are not comparable.
Batch statistics are taken afresh after each cut, on images that are never scored.
"""

from itertools import groupby
from statistics import fmean
from typing import Any

import torch
from torch import Tensor

from skipnb.models import Network
from skipnb.probes.common import error_of, loss_of
from skipnb.probes.reuse import Connection, channel_weights, with_cuts
from skipnb.probes.statistics import with_fresh_statistics

FOR_STATISTICS, FOR_A_CONNECTION = 256, 512  # images
SHARES = (0, 0.125, 0.25, 0.5, 1)  # of each reader's distant channels

Cuts = list[tuple[Connection, slice]]


@torch.no_grad()
def reliance(model: Network, x: Tensor, y: Tensor) -> dict[str, Any]:
    """The error by share cut, and each connection's loss for one layer's worth of channels."""
    edge = min(FOR_STATISTICS, len(x) // 2)
    sample, x, y = x[:edge], x[edge:], y[edge:]

    def logits(cuts: Cuts, images: int | None = None) -> Tensor:
        return with_fresh_statistics(with_cuts(model, cuts), sample)(x[:images])

    def loss(cuts: Cuts) -> float:
        return loss_of(logits(cuts, FOR_A_CONNECTION), y[:FOR_A_CONNECTION]).item()

    weights = channel_weights(model)
    growth = len(weights[0, 1, 1])
    ranks = {
        "lightest": weights,
        "random": {connection: torch.rand(len(w)) for connection, w in weights.items()},
        "heaviest": {connection: -w for connection, w in weights.items()},
    }
    return {
        "shares": list(SHARES),
        "error": {
            name: [error_of(logits(lowest(rank, share)), y) for share in SHARES]
            for name, rank in ranks.items()
        },
        "connections": [list(connection) for connection in weights],
        "weight": [w.mean().item() for w in weights.values()],
        "intact_loss": loss([]),
        "cut_loss": [
            fmean(loss([(connection, part)]) for part in _parts(len(w), growth))
            for connection, w in weights.items()
        ],
    }


def lowest(ranks: dict[Connection, Tensor], share: float) -> Cuts:
    """For each reader, this share of the channels that do not come from the layer before it."""
    cuts: Cuts = []
    distant = (connection for connection in ranks if connection[1] < connection[2])
    for _, sources in groupby(distant, key=lambda connection: (connection[0], connection[2])):
        ranked = sorted((v, c, i) for c in sources for i, v in enumerate(ranks[c].tolist()))
        cuts += [(c, slice(i, i + 1)) for _, c, i in ranked[: round(share * len(ranked))]]
    return cuts


def _parts(channels: int, size: int) -> list[slice]:
    return [slice(i * size, (i + 1) * size) for i in range(max(1, channels // size))]
