"""The networks of He et al. (2015). Their block applies ReLU after the addition."""

from collections.abc import Callable

import torch.nn.functional as F
from torch import Tensor, nn

from skipnb.errors import OptionError, require_choice, require_counts
from skipnb.models.blocks import Block, Network
from skipnb.models.layers import blocks_per_stage, classifier, conv_bn
from skipnb.models.sizes import limited

OPTIONS = ("A", "B", "C", "none")


@limited
def cifar_resnet(
    depth: int,
    *,
    shortcut: str = "A",
    merge: Callable[[int], nn.Module] | None = None,
    width: int = 16,
    in_channels: int = 3,
    num_classes: int = 10,
    checkpoint: bool = False,
) -> Network:
    """The residual network for small images (He et al., 2015, section 4.2).

    Args:
        depth: The number of layers, 6n + 2: 8, 14, 20, 32, 56, 110 and so on.
        shortcut: "A" (identity; subsample and pad where the shape changes), "B" (project where the
            shape changes), "C" (project everywhere) or "none" (the plain network).
        merge: Maps a block's number of output channels to a new module, which is called as
            merge(branch, shortcut, x) in place of the addition and must keep their shape. In the
            first block of the second and third stages, the input x has half their channels and
            twice their side. For one seed, the other weights are the same with any merge.
        width: The first stage's channels. Each later stage doubles them.
        in_channels: The images' channels: 3 for colour, 1 for grey.
        num_classes: The number of logits.
        checkpoint: Recompute activations in the backward pass, to save memory.

    Returns:
        A `Network` from (N, in_channels, H, W) images to (N, num_classes) logits.
    """
    require_counts(width=width, in_channels=in_channels, num_classes=num_classes)
    require_choice("shortcut", shortcut, OPTIONS)
    if merge is not None and shortcut == "none":
        raise OptionError('With shortcut="none" there is nothing to merge: leave one of them out.')
    shapes = cifar_shapes(depth, width)
    # (N, in_channels, H, W) -> (N, width, H, W)
    stem = nn.Sequential(*conv_bn(in_channels, width, 3), nn.ReLU())
    # -> (N, width, H, W) -> (N, 2·width, H/2, W/2) -> (N, 4·width, H/4, W/4)
    body = [Block(basic_branch(*s), shortcut_for(*s, shortcut), after=nn.ReLU()) for s in shapes]
    head = classifier(4 * width, num_classes)  # -> (N, 4·width) -> (N, num_classes)
    if merge is not None:  # drawn last, so that one seed gives every merge the same other weights
        for block, (_, channels, _) in zip(body, shapes, strict=True):
            block.merge = _new_merge(merge, channels)
    return Network(stem, body, head, checkpoint=checkpoint)


class SubsampleAndPad(nn.Module):
    """Option A where the shape changes: keep every other pixel, and append channels of zeros."""

    stride = 2

    def __init__(self, extra_channels: int, stride: int = 2) -> None:
        super().__init__()
        self.extra_channels, self.stride = extra_channels, stride

    def forward(self, x: Tensor) -> Tensor:
        x = x[:, :, :: self.stride, :: self.stride]  # (N, C, H, W) -> (N, C, H/2, W/2)
        return F.pad(x, (0, 0, 0, 0, 0, self.extra_channels))  # -> (N, C + extra, H/2, W/2)


def cifar_shapes(depth: int, width: int) -> list[tuple[int, int, int]]:
    """Each block's input channels, output channels and stride."""
    n = blocks_per_stage(depth, 6, 2)
    widths = [width] * n + [2 * width] * n + [4 * width] * n
    return [(a, b, b // a) for a, b in zip([width, *widths], widths, strict=False)]


def shortcut_for(inputs: int, outputs: int, stride: int, option: str) -> nn.Module | None:
    """The shortcut that option A, B or C gives a block of this shape."""
    if option == "none":
        return None
    reshapes = stride > 1 or inputs != outputs
    if option == "C" or (option == "B" and reshapes):
        return nn.Sequential(*conv_bn(inputs, outputs, 1, stride))
    return SubsampleAndPad(outputs - inputs, stride) if reshapes else nn.Identity()


def basic_branch(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    """Two 3×3 convolutions: (N, inputs, H, W) -> (N, outputs, H/stride, W/stride)."""
    return nn.Sequential(
        *conv_bn(inputs, outputs, 3, stride), nn.ReLU(), *conv_bn(outputs, outputs, 3)
    )


def _new_merge(merge: Callable[[int], nn.Module], channels: int) -> nn.Module:
    wanted = "merge must map a number of channels to a new module, as `lambda channels: Add()` does"
    if isinstance(merge, nn.Module) or not callable(merge):
        raise OptionError(f"{wanted}. It is an instance of {type(merge).__name__}.")
    try:
        module = merge(channels)
    except TypeError as error:
        raise OptionError(f"{wanted}. merge({channels}) failed: {error}") from error
    if not isinstance(module, nn.Module):
        raise OptionError(f"{wanted}. merge({channels}) gave {module!r}.")
    return module
