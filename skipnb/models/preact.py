"""The pre-activation networks of He et al. (2016): within a stage, nothing follows the addition."""

from torch import nn

from skipnb.errors import require_choice, require_counts
from skipnb.models.blocks import Block, Network
from skipnb.models.layers import blocks_per_stage, bn_relu, classifier, conv
from skipnb.models.sizes import limited
from skipnb.models.stochastic import with_stochastic_depth

_KERNELS = {"basic": (3, 3), "bottleneck": (1, 3, 1)}


@limited
def preact_resnet(
    depth: int,
    *,
    block: str = "bottleneck",
    width: int = 16,
    in_channels: int = 3,
    num_classes: int = 10,
    checkpoint: bool = False,
    survival: float = 1.0,
) -> Network:
    """The pre-activation residual network (He et al., 2016).

    A stage's first block shares its batch norm and ReLU with its projection. That is the same as
    applying them after the block before, which is where they are kept.

    Args:
        depth: The number of layers: 9n + 2 (164, 1001) with bottlenecks, and 6n + 2 with basic
            blocks.
        block: "bottleneck" or "basic".
        width: The first stage's channels. Each later stage doubles them. A bottleneck puts out four
            times as many.
        in_channels: The images' channels: 3 for colour, 1 for grey.
        num_classes: The number of logits.
        checkpoint: Recompute activations in the backward pass, to save memory.
        survival: The probability, from 0 to 1, that a training step keeps the last block's branch.
            Below 1 this is stochastic depth (Huang et al., 2016), and it falls in a straight line
            from the stem.

    Returns:
        A `Network` from (N, in_channels, H, W) images to (N, num_classes) logits.
    """
    require_choice("block", block, _KERNELS)
    require_counts(width=width, in_channels=in_channels, num_classes=num_classes)
    kernels = _KERNELS[block]
    n = blocks_per_stage(depth, 3 * len(kernels), 2)
    stem, body, inputs = nn.Sequential(conv(in_channels, width, 3), *bn_relu(width)), [], width
    for stage in range(3):
        inner = width * 2**stage
        outputs = 4 * inner if block == "bottleneck" else inner
        for index in range(n):
            stride = 2 if stage and not index else 1
            channels = [inputs, *[inner] * (len(kernels) - 1), outputs]
            layers: list[nn.Module] = []
            for place, size in enumerate(kernels):
                layers += bn_relu(channels[place]) if index or place else []
                layers.append(
                    conv(channels[place], channels[place + 1], size, 1 if place else stride)
                )
            same = stride == 1 and inputs == outputs
            shortcut = nn.Identity() if same else conv(inputs, outputs, 1, stride)
            after = nn.Sequential(*bn_relu(outputs)) if index == n - 1 else None
            body.append(Block(nn.Sequential(*layers), shortcut, after=after))
            inputs = outputs
    blocks = with_stochastic_depth(body, survival)
    return Network(stem, blocks, classifier(inputs, num_classes), checkpoint=checkpoint)
