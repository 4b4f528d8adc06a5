"""A reader's own network, which says nothing of how it may be tiled."""

from torch import Tensor, nn

from skipnb.errors import OptionError
from skipnb.models.segmenter import Segmenter


def as_segmenter(model: nn.Module) -> Segmenter:
    if isinstance(model, Segmenter):
        return model
    if not isinstance(model, nn.Module) or not any(
        isinstance(part, nn.Conv2d) for part in model.modules()
    ):
        raise OptionError("Masks need a network with a Conv2d, which labels every pixel.")
    # Tiled as a padded U-Net of four levels, which is also exact for one with fewer.
    return _Own(model, [], nn.Identity(), context=96, padded=True, period=16)


class _Own(Segmenter):
    def forward(self, x: Tensor) -> Tensor:
        logits = self.stem(x)  # (N, channels, H, W) -> (N, classes, H, W)
        if not isinstance(logits, Tensor) or logits.shape[2:] != x.shape[2:]:
            given = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
            raise OptionError(
                f"Masks need a network that gives logits for every pixel, but from "
                f"{tuple(x.shape)} this one gives {given}. Pad its convolutions."
            )
        return logits
