"""Static hyper-connections (Zhu et al., 2024), and their doubly stochastic form (Xie et al., 2025).

The stream is n copies wide, along a new first axis. A block gives H_res X + H_postᵀ F(H_pre X).
"""

import torch
from torch import Tensor, nn

from skipnb.models.blocks import Block


def sinkhorn(logits: Tensor, iterations: int = 20) -> Tensor:
    """A nearly doubly stochastic matrix, by Sinkhorn and Knopp's (1967) iteration.

    It is the constraint of `transformer_lm`'s "doubly-stochastic" stream (Xie et al., 2025).

    Args:
        logits: (..., n, n): the logarithms of the entries, before they are normalised.
        iterations: How often to normalise the columns, and then the rows.

    Returns:
        (..., n, n): positive matrices whose rows sum to 1, and whose columns nearly do.
    """
    matrix = (logits - logits.detach().amax((-2, -1), keepdim=True)).exp()
    for _ in range(iterations):
        matrix = matrix / matrix.sum(-2, keepdim=True)
        matrix = matrix / matrix.sum(-1, keepdim=True)
    return matrix


class Mix(nn.Module):
    """Multiplies the streams by a learned matrix: free, doubly "stochastic", or `limit`·σ(·)."""

    def __init__(self, start: Tensor, *, stochastic: bool = False, limit: float = 0) -> None:
        super().__init__()
        self.weight, self.stochastic, self.limit = nn.Parameter(start), stochastic, limit

    def matrix(self) -> Tensor:
        if self.stochastic:
            return sinkhorn(self.weight)
        return self.limit * self.weight.sigmoid() if self.limit else self.weight

    def forward(self, x: Tensor) -> Tensor:
        return torch.tensordot(self.matrix(), x, 1)


class Split(nn.Module):
    def __init__(self, streams: int) -> None:
        super().__init__()
        self.streams = streams

    def forward(self, x: Tensor) -> Tensor:
        return x.expand(self.streams, *x.shape)


class Join(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.mean(0)


def hyper_block(branch: nn.Module, place: int, streams: int, *, constrained: bool) -> Block:
    """Starts as (or near) a residual block that reads one stream, and writes to all."""
    identity = torch.eye(streams)
    read = identity[place % streams].clone()
    if constrained:
        pre, post = Mix(8 * read - 4, limit=1), Mix(torch.zeros(streams), limit=2)
        res = Mix(4 * identity, stochastic=True)
    else:
        pre, post, res = Mix(read), Mix(torch.ones(streams)), Mix(identity)
    return Block(nn.Sequential(pre, branch, Spread(post)), res)


class Spread(nn.Module):
    """Writes one output to every stream, each with its own weight."""

    def __init__(self, weights: Mix) -> None:
        super().__init__()
        self.weights = weights

    def forward(self, x: Tensor) -> Tensor:
        return self.weights.matrix().view(-1, *[1] * x.ndim) * x
