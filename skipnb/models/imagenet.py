"""The ImageNet networks of He et al. (2015), and their bottleneck block."""

from torch import nn

from skipnb.errors import require_choice, require_counts
from skipnb.models.blocks import Block, Network
from skipnb.models.layers import classifier, conv_bn, imagenet_stem
from skipnb.models.resnet import OPTIONS, basic_branch, shortcut_for
from skipnb.models.sizes import limited

IMAGENET_STAGES = {
    18: (2, 2, 2, 2),
    34: (3, 4, 6, 3),
    50: (3, 4, 6, 3),
    101: (3, 4, 23, 3),
    152: (3, 8, 36, 3),
}


@limited
def imagenet_resnet(
    depth: int,
    *,
    shortcut: str = "B",
    version: str = "v1.5",
    width: int = 64,
    expansion: int = 4,
    num_classes: int = 1000,
) -> Network:
    """The residual network for ImageNet (He et al., 2015, Table 1).

    Args:
        depth: 18 or 34, with basic blocks; 50, 101 or 152, with bottlenecks.
        shortcut: "A", "B", "C" or "none", as in `cifar_resnet`.
        version: Where a bottleneck strides: "v1" in its first 1×1 (the paper), or "v1.5" in its 3×3
            (torchvision and timm).
        width: The first stage's channels. Each later stage doubles them.
        expansion: A bottleneck's output has so many times the channels of its 3×3 convolution.
        num_classes: The number of logits.

    Returns:
        A `Network` from (N, 3, H, W) images, usually 224×224, to (N, num_classes) logits.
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
            branch = _bottleneck(*shape, inner, version) if depth >= 50 else basic_branch(*shape)
            body.append(Block(branch, shortcut_for(*shape, shortcut), after=nn.ReLU()))
            inputs = outputs
    return Network(stem, body, classifier(inputs, num_classes))


def _bottleneck(inputs: int, outputs: int, stride: int, inner: int, version: str) -> nn.Sequential:
    first, second = (stride, 1) if version == "v1" else (1, stride)
    return nn.Sequential(
        *conv_bn(inputs, inner, 1, first),
        nn.ReLU(),
        *conv_bn(inner, inner, 3, second),
        nn.ReLU(),
        *conv_bn(inner, outputs, 1),
    )
