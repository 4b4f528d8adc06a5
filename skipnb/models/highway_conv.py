"""The convolutional highway network (Srivastava et al., 2015)."""

from collections.abc import Sequence

from torch import nn

from skipnb.errors import require_counts
from skipnb.models.blocks import Block, Gate, Network
from skipnb.models.layers import require_stages
from skipnb.models.sizes import limited


@limited
def highway_convnet(
    *,
    widths: Sequence[int] = (32, 80, 128),
    layers: Sequence[int] = (4, 5, 5),
    features: int = 100,
    gate_bias: float = -2.0,
    gated: bool = True,
    dropout: float = 0.2,
    in_channels: int = 3,
    num_classes: int = 10,
) -> Network:
    """The convolutional highway network (Srivastava et al., 2015).

    By default it is the authors' released 19-layer CIFAR-10 network. A stage is one plain
    convolution, which changes the width, then its highway layers.

    Args:
        widths: Each stage's channels.
        layers: Each stage's number of highway layers.
        features: The channels of the 1×1 convolution before the classifier.
        gate_bias: The transform gates' bias at the start. The lower it is, the more nearly shut
            they are.
        gated: False leaves the gates and shortcuts out.
        dropout: The probability of dropping a unit, between stages and before the head.
        in_channels: The images' channels: 3 for colour, 1 for grey.
        num_classes: The number of logits.

    Returns:
        A `Network` from (N, in_channels, H, W) images to (N, num_classes) logits.
    """
    require_stages(widths, layers)
    require_counts(features=features, in_channels=in_channels, num_classes=num_classes)

    def layer(width: int) -> Block:
        branch = _conv_relu(width, width, 3)
        if not gated:
            return Block(branch)
        return Block(branch, nn.Identity(), Gate(_conv(width, width, 3, gate_bias)))

    stem = _conv_relu(in_channels, widths[0], 3)
    body: list[nn.Module] = []
    for stage, (width, count) in enumerate(zip(widths, layers, strict=True)):
        if stage:
            widen = _conv_relu(widths[stage - 1], width, 3)
            body.append(nn.Sequential(nn.MaxPool2d(2), nn.Dropout(dropout), *widen))
        body += [layer(width) for _ in range(count)]
    head = nn.Sequential(
        nn.Dropout(dropout),
        *_conv_relu(widths[-1], features, 1),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(features, num_classes),
    )
    return Network(stem, body, head)


def _conv_relu(inputs: int, outputs: int, size: int) -> nn.Sequential:
    return nn.Sequential(_conv(inputs, outputs, size), nn.ReLU())


def _conv(inputs: int, outputs: int, size: int, bias: float = 0.0) -> nn.Conv2d:
    conv = nn.Conv2d(inputs, outputs, size, padding=size // 2)
    nn.init.kaiming_normal_(conv.weight)
    assert conv.bias is not None
    nn.init.constant_(conv.bias, bias)
    return conv
