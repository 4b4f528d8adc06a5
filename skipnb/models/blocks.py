"""The book's one idea: a block is a branch, a shortcut and a way to merge them."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from skipnb.errors import OptionError, require_choice
from skipnb.models.needs import Needs
from skipnb.models.recompute import run_in_segments


class Block(nn.Module):
    """One block of a network: y = after(merge(branch(x), shortcut(x), x)).

    Args:
        branch: The layers that compute F(x).
        shortcut: The way round them, often `nn.Identity()`. With None the block is plain, and
            nothing is merged.
        merge: `Add()` (the default), `Concat()`, a `Gate`, or any module of yours that is called
            as merge(branch, shortcut, x) on the two outputs and the block's input.
        after: What follows the merge, such as a ReLU.
    """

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
        return torch.cat([shortcut, branch], 1)  # (N, C, H, W), (N, K, H, W) -> (N, C + K, H, W)


class Gate(nn.Module):
    """The highway merge: H(x)·T(x) + x·C(x) (Srivastava et al., 2015).

    Args:
        transform: Maps the block's input to the logits of T, in the shape of the block's output.
        carry: The same for C. Without it, C = 1 − T.
        acts_on: "both", "branch" (H·T + x) or "shortcut" (H + x·(1 − T)).
        sigmoid: False if `transform` and `carry` give T and C themselves, not logits.
    """

    def __init__(
        self,
        transform: nn.Module,
        carry: nn.Module | None = None,
        *,
        acts_on: str = "both",
        sigmoid: bool = True,
    ) -> None:
        super().__init__()
        require_choice("acts_on", acts_on, ("both", "branch", "shortcut"))
        if carry is not None and acts_on != "both":
            raise OptionError(f"A gate with a carry acts on both sides, not only the {acts_on}.")
        self.transform, self.carry = transform, carry
        self.acts_on, self.sigmoid = acts_on, sigmoid

    def forward(self, branch: Tensor, shortcut: Tensor, x: Tensor) -> Tensor:
        t = self.opening(x)
        if self.carry is not None:
            return branch * t + shortcut * self.opening(x, self.carry)
        if self.acts_on == "branch":
            return branch * t + shortcut
        if self.acts_on == "shortcut":
            return branch + shortcut * (1 - t)
        if self.sigmoid:  # the last line in one pass, which rounds differently
            return torch.lerp(shortcut.to(t.dtype), branch.to(t.dtype), t)
        return shortcut + t * (branch - shortcut)

    def opening(self, x: Tensor, layer: nn.Module | None = None) -> Tensor:
        """T(x), from 0 (shut) to 1 (open); or C(x), if `layer` is the `carry`."""
        layer = self.transform if layer is None else layer
        return sigmoid_of(layer, x) if self.sigmoid else layer(x)

    @property
    def is_highway(self) -> bool:
        """Whether this is the paper's coupled gate, with nothing changed."""
        return type(self) is Gate and self.carry is None and self.acts_on == "both" and self.sigmoid


def sigmoid_of(layer: nn.Module, x: Tensor) -> Tensor:
    """σ(layer(x)), in float32 even under mixed precision: bfloat16 rounds 1 − σ(−7) to 1."""
    kind = x.device.type
    if torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind):
        with torch.autocast(kind, enabled=False):
            return layer(x.float()).sigmoid()
    return layer(x).sigmoid()


class Scale(nn.Module):
    """Multiplies by a constant, as a shortcut or at the end of a branch.

    Args:
        factor: The constant. It is not learned.
    """

    def __init__(self, factor: float) -> None:
        super().__init__()
        self.factor = factor

    def forward(self, x: Tensor) -> Tensor:
        return self.factor * x

    def extra_repr(self) -> str:
        return str(self.factor)


class Network(nn.Module):
    """A whole model: logits = head(body(stem(x))).

    Args:
        stem: Turns the input into the first block's features.
        body: The `Block`s, in order. Other layers may stand between them.
        head: Turns the last block's output into logits.
        checkpoint: Recompute activations in the backward pass, to save memory.
    """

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
        """What it asks of the trainer."""
        return Needs(saves_memory=self.checkpoint)

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)  # images: (N, channels, H, W) -> (N, width, H, W)
        if self.checkpoint and torch.is_grad_enabled():
            return self.head(run_in_segments(self.body, x))
        return self.head(self.body(x))  # -> (N, classes)
