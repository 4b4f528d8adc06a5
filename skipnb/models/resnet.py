"""The networks of He et al. (2015). Their block applies ReLU after the addition."""

import torch.nn.functional as F
from torch import Tensor, nn

from skipnb.errors import require_choice, require_counts
from skipnb.models.blocks import Block, Network
from skipnb.models.layers import blocks_per_stage, classifier, conv_bn, imagenet_stem

OPTIONS = ("A", "B", "C", "none")
IMAGENET_STAGES = {
    18: (2, 2, 2, 2),
    34: (3, 4, 6, 3),
    50: (3, 4, 6, 3),
    101: (3, 4, 23, 3),
    152: (3, 8, 36, 3),
}


def cifar_resnet(
    depth: int,
    *,
    shortcut: str = "A",
    width: int = 16,
    in_channels: int = 3,
    num_classes: int = 10,
    checkpoint: bool = False,
) -> Network:
    """A stem, three stages of n two-layer blocks, and a classifier: depth = 6n + 2.

    `shortcut` is "A" (identity; subsample and pad where the shape changes), "B" (project where
    the shape changes), "C" (project everywhere) or "none" (the plain network).
    """
    require_counts(width=width, in_channels=in_channels, num_classes=num_classes)
    require_choice("shortcut", shortcut, OPTIONS)
    shapes = cifar_shapes(depth, width)
    stem = nn.Sequential(*conv_bn(in_channels, width, 3), nn.ReLU())
    body = [Block(_basic(*s), shortcut_for(*s, shortcut), after=nn.ReLU()) for s in shapes]
    return Network(stem, body, classifier(4 * width, num_classes), checkpoint=checkpoint)


def imagenet_resnet(
    depth: int,
    *,
    shortcut: str = "B",
    version: str = "v1.5",
    width: int = 64,
    expansion: int = 4,
    num_classes: int = 1000,
) -> Network:
    """Table 1 of the paper: basic blocks at 18 and 34 layers, bottlenecks at 50, 101 and 152.

    A bottleneck's output has `expansion` times the channels of its 3×3 convolution. It strides in
    its first 1×1 in `version` "v1" (the paper), and in its 3×3 in "v1.5" (torchvision and timm).
    """
    require_choice("depth", depth, IMAGENET_STAGES)
    require_choice("shortcut", shortcut, OPTIONS)
    require_choice("version", version, ("v1", "v1.5"))
    require_counts(width=width, expansion=expansion, num_classes=num_classes)
    stem, body, inputs = imagenet_stem(width), [], width
    for stage, blocks in enumerate(IMAGENET_STAGES[depth]):
        inner = width * 2**stage
        outputs = inner * expansion if depth >= 50 else inner
        for index in range(blocks):
            shape = inputs, outputs, 2 if stage and not index else 1
            branch = _bottleneck(*shape, inner, version) if depth >= 50 else _basic(*shape)
            body.append(Block(branch, shortcut_for(*shape, shortcut), after=nn.ReLU()))
            inputs = outputs
    return Network(stem, body, classifier(inputs, num_classes))


class SubsampleAndPad(nn.Module):
    """Option A where the shape changes: keep every other pixel, and append channels of zeros."""

    stride = 2

    def __init__(self, extra_channels: int, stride: int = 2) -> None:
        super().__init__()
        self.extra_channels, self.stride = extra_channels, stride

    def forward(self, x: Tensor) -> Tensor:
        return F.pad(x[:, :, :: self.stride, :: self.stride], (0, 0, 0, 0, 0, self.extra_channels))


def cifar_shapes(depth: int, width: int) -> list[tuple[int, int, int]]:
    """Each block's input channels, output channels and stride."""
    n = blocks_per_stage(depth, 6, 2)
    widths = [width] * n + [2 * width] * n + [4 * width] * n
    return [(a, b, b // a) for a, b in zip([width, *widths], widths, strict=False)]


def shortcut_for(inputs: int, outputs: int, stride: int, option: str) -> nn.Module | None:
    if option == "none":
        return None
    reshapes = stride > 1 or inputs != outputs
    if option == "C" or (option == "B" and reshapes):
        return nn.Sequential(*conv_bn(inputs, outputs, 1, stride))
    return SubsampleAndPad(outputs - inputs, stride) if reshapes else nn.Identity()


def _basic(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    return nn.Sequential(
        *conv_bn(inputs, outputs, 3, stride), nn.ReLU(), *conv_bn(outputs, outputs, 3)
    )


def _bottleneck(inputs: int, outputs: int, stride: int, inner: int, version: str) -> nn.Sequential:
    first, second = (stride, 1) if version == "v1" else (1, stride)
    return nn.Sequential(
        *conv_bn(inputs, inner, 1, first),
        nn.ReLU(),
        *conv_bn(inner, inner, 3, second),
        nn.ReLU(),
        *conv_bn(inner, outputs, 1),
    )
