"""Stochastic depth (Huang et al., 2016): in training, each block's branch may be left out."""

from collections.abc import Sequence

import torch
from torch import Tensor

from skipnb.errors import OptionError
from skipnb.models.blocks import Block
from skipnb.models.needs import Needs


class StochasticBlock(Block):
    """Keeps its branch for a whole batch with probability `survival`; in evaluation, scales it."""

    def __init__(self, block: Block, survival: float) -> None:
        super().__init__(block.branch, block.shortcut, block.merge, after=block.after)
        self.survival = survival

    def needs(self) -> Needs:
        return Needs(dynamic=True)

    def forward(self, x: Tensor) -> Tensor:
        assert self.shortcut is not None
        y = self.shortcut(x)
        if not self.training:
            y = y + self.survival * self.branch(x)
        elif torch.rand((), device="cpu") < self.survival:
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
