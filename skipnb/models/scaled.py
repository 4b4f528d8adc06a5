"""A fully connected residual network, and the ways to keep its branches small."""

import torch
from torch import Tensor, nn

from skipnb.errors import OptionError, require_choice, require_counts
from skipnb.models.blocks import Block, Network, Scale
from skipnb.models.layers import linear
from skipnb.models.needs import Needs
from skipnb.models.sizes import limited

REMEDIES = ("none", "constant", "root", "batch-norm", "zero-gamma", "fixup", "rezero")
_SLOWER = Needs(rate_factor=0.1)  # as in Fixup's own code: every unit pulls on such a scalar


class Multiplier(nn.Module):
    """A learned factor: one number, or one for each of the last axis's `features`."""

    def __init__(self, start: float, features: int = 1) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.full((features,), float(start)))

    def forward(self, x: Tensor) -> Tensor:
        return self.weight * x


class Shift(nn.Module):
    """Fixup's scalar bias."""

    def __init__(self) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(1))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.bias

    def needs(self) -> Needs:
        return _SLOWER


class FixupMultiplier(Multiplier):
    def needs(self) -> Needs:
        return _SLOWER


@limited
def scaled_mlp(
    depth: int, *, remedy: str = "none", scale: float = 0.1, width: int = 64, num_classes: int = 10
) -> Network:
    """A stem, L blocks x + F(x) of two fully connected layers each, and a classifier.

    Args:
        depth: The number of layers, 2L + 2.
        remedy: "none", "constant" (F times `scale`), "root" (F over √L), "batch-norm", "zero-gamma"
            (one more batch norm, whose scale starts at 0), "fixup" or "rezero" (which is also
            SkipInit). For a given seed, every remedy starts from the same random draws.
        scale: The factor of the "constant" remedy.
        width: The units in each layer.
        num_classes: The number of logits.

    Returns:
        A `Network` from (N, 784) rows of pixels to (N, num_classes) logits.
    """
    require_counts(depth=depth, width=width, num_classes=num_classes)
    require_choice("remedy", remedy, REMEDIES)
    if depth % 2 or depth < 4:
        raise OptionError(f"depth must be 2L + 2 for L blocks, such as 4 or 10, not {depth}.")
    blocks = depth // 2 - 1

    def activated(layer: nn.Linear) -> list[nn.Module]:
        if remedy == "fixup":
            return [Shift(), nn.ReLU(), Shift(), layer]
        normalised = remedy in ("batch-norm", "zero-gamma")
        return [*([nn.BatchNorm1d(width)] if normalised else []), nn.ReLU(), layer]

    def branch() -> nn.Sequential:
        first, last = linear(width, width, "he", None), linear(width, width, "he", None)
        layers = nn.Sequential(*activated(first), *activated(last))
        if remedy in ("constant", "root"):
            layers.append(Scale(scale if remedy == "constant" else blocks**-0.5))
        elif remedy == "zero-gamma":
            layers.append(norm := nn.BatchNorm1d(width))
            nn.init.zeros_(norm.weight)
        elif remedy == "rezero":
            layers.append(Multiplier(0))
        elif remedy == "fixup":
            first.weight.detach().mul_(blocks**-0.5)  # L^(−1/(2m − 2)), for m = 2 layers
            nn.init.zeros_(last.weight)
            layers.append(FixupMultiplier(1))
        return layers

    stem, classifier = linear(784, width), linear(width, num_classes)
    if remedy == "fixup":
        nn.init.zeros_(classifier.weight)
    body = [Block(branch(), nn.Identity()) for _ in range(blocks)]
    return Network(stem, body, nn.Sequential(*activated(classifier)))
