"""The book's one idea: a block is a branch, a shortcut and a way to merge them."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from skipnb.models.needs import Needs
from skipnb.models.recompute import run_in_segments


class Block(nn.Module):
    """y = after(merge(branch(x), shortcut(x))). Without a shortcut it is a plain block."""

    def __init__(
        self,
        branch: nn.Module,
        shortcut: nn.Module | None = None,
        merge: nn.Module | None = None,
        *,
        after: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.branch = branch
        self.shortcut = shortcut
        self.merge = Add() if merge is None else merge
        self.after = after

    def forward(self, x: Tensor) -> Tensor:
        y = self.branch(x)
        if self.shortcut is not None:
            y = self.merge(y, self.shortcut(x), x)
        return y if self.after is None else self.after(y)


class Add(nn.Module):
    """The residual merge: F(x) + x (He et al., 2015)."""

    def forward(self, branch: Tensor, shortcut: Tensor, x: Tensor) -> Tensor:
        return branch + shortcut


class Concat(nn.Module):
    """The dense merge: [x, F(x)], side by side as channels (Huang et al., 2017)."""

    def forward(self, branch: Tensor, shortcut: Tensor, x: Tensor) -> Tensor:
        return torch.cat([shortcut, branch], 1)


class Gate(nn.Module):
    """The highway merge: H(x)·T(x) + x·C(x) (Srivastava et al., 2015).

    `transform` and `carry` map the block's input to logits. Without `carry`, C = 1 − T.
    """

    def __init__(self, transform: nn.Module, carry: nn.Module | None = None) -> None:
        super().__init__()
        self.transform = transform
        self.carry = carry

    def forward(self, branch: Tensor, shortcut: Tensor, x: Tensor) -> Tensor:
        t = opening(self.transform, x)
        if self.carry is not None:
            return branch * t + shortcut * opening(self.carry, x)
        # lerp is shortcut + t·(branch − shortcut) in one pass; it wants a single dtype.
        return torch.lerp(shortcut.to(t.dtype), branch.to(t.dtype), t)


def opening(logits: nn.Module, x: Tensor) -> Tensor:
    """σ(logits(x)), in float32 under mixed precision, and so is whatever it multiplies.

    In bfloat16, 1 − σ(−6) lies between 1 and the number just below it: a nearly shut gate would
    round to a shut one.
    """
    kind = x.device.type
    if torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind):
        with torch.autocast(kind, enabled=False):
            return logits(x.float()).sigmoid()
    return logits(x).sigmoid()


class Scale(nn.Module):
    """A shortcut that multiplies by a constant."""

    def __init__(self, factor: float) -> None:
        super().__init__()
        self.factor = factor

    def forward(self, x: Tensor) -> Tensor:
        return self.factor * x

    def extra_repr(self) -> str:
        return str(self.factor)


class Network(nn.Module):
    """head(body(stem(x))). With `checkpoint`, training recomputes activations to save memory."""

    def __init__(
        self,
        stem: nn.Module,
        body: Iterable[nn.Module],
        head: nn.Module,
        *,
        checkpoint: bool = False,
    ) -> None:
        super().__init__()
        self.stem = stem
        self.body = nn.Sequential(*body)
        self.head = head
        self.checkpoint = checkpoint

    def needs(self) -> Needs:
        return Needs(saves_memory=self.checkpoint)

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        if self.checkpoint and torch.is_grad_enabled():
            return self.head(run_in_segments(self.body, x))
        return self.head(self.body(x))
