"""Stochastic depth (Huang et al., 2016): in training, each block's branch may be left out."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from skipnb.errors import OptionError
from skipnb.models.blocks import Block
from skipnb.models.needs import Needs


class ScaledAdd(nn.Module):
    """The merge x + factor·F(x), for a constant factor."""

    def __init__(self, factor: float) -> None:
        super().__init__()
        self.factor = factor

    def forward(self, branch: Tensor, shortcut: Tensor, x: Tensor) -> Tensor:
        return shortcut + self.factor * branch

    def extra_repr(self) -> str:
        return f"{self.factor:.3g}"


class StochasticBlock(Block):
    """In training, adds its branch for a whole batch with probability `survival`.

    In evaluation it is an ordinary block, whose merge gives the mean of those two outcomes. So
    probes and lesions need to know nothing about it.
    """

    merge: ScaledAdd

    def __init__(self, block: Block, survival: float) -> None:
        super().__init__(block.branch, block.shortcut, ScaledAdd(survival), after=block.after)

    @property
    def survival(self) -> float:
        return self.merge.factor

    def needs(self) -> Needs:
        return Needs(dynamic=True)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return super().forward(x)
        assert self.shortcut is not None
        y = self.shortcut(x)
        if torch.rand((), device="cpu") < self.survival:
            y = y + self.branch(x)
        return y if self.after is None else self.after(y)


def with_stochastic_depth(blocks: Sequence[Block], survival: float) -> Sequence[Block]:
    """The paper's rule: survival falls in a straight line, from 1 at the stem to `survival`."""
    if not 0 <= survival <= 1:
        raise OptionError(f"survival is a probability, from 0 to 1, not {survival}.")
    if survival == 1:
        return blocks
    fall = (1 - survival) / len(blocks)
    return [StochasticBlock(block, 1 - fall * place) for place, block in enumerate(blocks, 1)]
