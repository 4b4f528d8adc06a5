"""The networks of Huang, Liu, van der Maaten and Weinberger (2017): the merge concatenates."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from skipnb.errors import OptionError, require_choice, require_counts
from skipnb.models.blocks import Block, Concat, Network
from skipnb.models.layers import blocks_per_stage, bn_relu, classifier, conv, imagenet_stem
from skipnb.models.needs import Needs
from skipnb.models.recompute import recomputed
from skipnb.models.sizes import limited

_IMAGENET = {
    121: (32, (6, 12, 24, 16)),
    161: (48, (6, 12, 36, 24)),
    169: (32, (6, 12, 32, 32)),
    201: (32, (6, 12, 48, 32)),
}


@limited
def cifar_densenet(
    depth: int,
    *,
    growth_rate: int = 12,
    bc: bool = True,
    bottleneck: bool | None = None,
    compression: float | None = None,
    chain: bool = False,
    in_channels: int = 3,
    num_classes: int = 10,
    checkpoint: bool = False,
) -> Network:
    """The DenseNet for small images: three dense blocks of n layers (Huang et al., 2017).

    Args:
        depth: The number of layers: 3n + 4, or 6n + 4 with bottlenecks.
        growth_rate: The channels that each layer adds.
        bc: Switches on both the bottleneck (B) and a compression of 0.5 (C).
        bottleneck: Whether each layer starts with a 1×1 convolution. None follows `bc`.
        compression: The share of channels that a transition keeps, above 0 and at most 1. None
            follows `bc`.
        chain: The control without concatenation: each layer reads only the one before it.
        in_channels: The images' channels: 3 for colour, 1 for grey.
        num_classes: The number of logits.
        checkpoint: Recompute activations in the backward pass, to save memory.

    Returns:
        A `Network` from (N, in_channels, H, W) images to (N, num_classes) logits. Its body
        alternates sequences of blocks with transitions.
    """
    require_counts(growth_rate=growth_rate, in_channels=in_channels, num_classes=num_classes)
    bottleneck = bc if bottleneck is None else bottleneck
    compression = (0.5 if bc else 1.0) if compression is None else compression
    if not 0 < compression <= 1:
        raise OptionError(f"compression must be above 0 and at most 1, not {compression!r}.")
    if chain and checkpoint:
        raise OptionError("A chain makes no concatenated copies, so it takes no checkpoint.")
    n = blocks_per_stage(depth, 6 if bottleneck else 3, 4)
    width = 2 * growth_rate if bottleneck and compression < 1 else 16
    stem = conv(in_channels, width, 3)
    body, channels = _body(width, (n,) * 3, growth_rate, bottleneck, compression, checkpoint, chain)
    return Network(stem, body, _head(channels, num_classes))


@limited
def imagenet_densenet(depth: int, *, num_classes: int = 1000, checkpoint: bool = False) -> Network:
    """The DenseNet-BC for ImageNet (Huang et al., 2017, Table 1).

    Args:
        depth: 121, 161, 169 or 201.
        num_classes: The number of logits.
        checkpoint: Recompute activations in the backward pass, to save memory.

    Returns:
        A `Network` from (N, 3, H, W) images, usually 224×224, to (N, num_classes) logits. Its body
        alternates sequences of blocks with transitions.
    """
    require_choice("depth", depth, _IMAGENET)
    require_counts(num_classes=num_classes)
    growth_rate, layers = _IMAGENET[depth]
    stem = imagenet_stem(2 * growth_rate)
    body, channels = _body(2 * growth_rate, layers, growth_rate, True, 0.5, checkpoint)
    return Network(stem, body, _head(channels, num_classes))


class DenseBlock(nn.Sequential):
    """Blocks that concatenate. With `checkpoint`, training keeps each new feature map only once.

    Otherwise every layer keeps its own joined and normalised copy of all the maps before it, and
    memory grows with the square of the depth (Pleiss et al., 2017).
    """

    checkpoint = False

    def needs(self) -> Needs:
        return Needs(saves_memory=self.checkpoint)

    def forward(self, input: Tensor) -> Tensor:
        if not (self.checkpoint and torch.is_grad_enabled()):
            return super().forward(input)
        features = [input]
        for layer in self:
            features.append(recomputed(_Joining(layer.get_submodule("branch")), *features))
        return torch.cat(features, 1)


class _Joining(nn.Module):
    def __init__(self, branch: nn.Module) -> None:
        super().__init__()
        self.branch = branch

    def forward(self, *features: Tensor) -> Tensor:
        return self.branch(torch.cat(features, 1))


def _body(
    channels: int,
    stages: Sequence[int],
    growth_rate: int,
    bottleneck: bool,
    compression: float,
    checkpoint: bool,
    chain: bool = False,
) -> tuple[list[nn.Module], int]:
    body: list[nn.Module] = []
    for count in stages:
        if body:
            kept = max(1, int(channels * compression))
            narrow = nn.Sequential(*bn_relu(channels), conv(channels, kept, 1))
            body.append(Block(narrow, after=nn.AvgPool2d(2)))
            channels = kept
        layers = []
        for _ in range(count):
            branch = _branch(channels, growth_rate, bottleneck)
            layers.append(Block(branch) if chain else Block(branch, nn.Identity(), Concat()))
            channels = growth_rate if chain else channels + growth_rate
        dense = DenseBlock(*layers)
        dense.checkpoint = checkpoint
        body.append(nn.Sequential(*layers) if chain else dense)
    return body, channels


def _branch(inputs: int, growth_rate: int, bottleneck: bool) -> nn.Sequential:
    inner = 4 * growth_rate if bottleneck else inputs
    narrow = [*bn_relu(inputs), conv(inputs, inner, 1)] if bottleneck else []
    return nn.Sequential(*narrow, *bn_relu(inner), conv(inner, growth_rate, 3))


def _head(channels: int, num_classes: int) -> nn.Sequential:
    return nn.Sequential(*bn_relu(channels), *classifier(channels, num_classes))
