"""What tiling and training must know about a network that labels every pixel."""

from collections.abc import Iterable

from torch import nn

from skipnb.models.blocks import Network


class Segmenter(Network):
    """An output pixel is safe from the tile's edge if the input reaches `context` pixels past it.

    A `padded` network answers for the unsafe pixels too, and an unpadded one drops them. Moving the
    input by `period` pixels moves the output likewise. An output's side is `remainder` more than a
    multiple of the period.
    """

    def __init__(
        self,
        stem: nn.Module,
        body: Iterable[nn.Module],
        head: nn.Module,
        *,
        context: int,
        padded: bool = False,
        period: int = 1,
        remainder: int = 0,
    ) -> None:
        super().__init__(stem, body, head)
        self.context, self.padded, self.period, self.remainder = context, padded, period, remainder

    @property
    def in_channels(self) -> int:
        return next(m for m in self.modules() if isinstance(m, nn.Conv2d)).in_channels

    def output_side(self, at_least: int) -> int:
        return at_least + (self.remainder - at_least) % self.period
