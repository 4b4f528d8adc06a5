"""The altered blocks that He et al. (2016) compare in their Tables 1 and 2."""

from torch import nn

from skipnb.errors import require_choice, require_counts
from skipnb.models.blocks import Block, Gate, Network, Scale
from skipnb.models.layers import classifier, conv, conv_bn
from skipnb.models.resnet import cifar_shapes, shortcut_for
from skipnb.models.sizes import limited

SHORTCUTS = (
    "identity",
    "scaled",
    "both-scaled",
    "exclusive-gate",
    "shortcut-gate",
    "projected",
    "dropout",
)
# The steps before the first convolution, after the second, and after the addition.
ORDERS = {
    "original": ("", "bn", "relu"),
    "bn-after-addition": ("", "", "bn relu"),
    "relu-before-addition": ("", "bn relu", ""),
    "relu-preactivation": ("relu", "bn", ""),
    "full-preactivation": ("bn relu", "", ""),
}


@limited
def resnet_variant(
    depth: int,
    *,
    shortcut: str = "identity",
    order: str = "original",
    gate_bias: float = -6.0,
    width: int = 16,
    in_channels: int = 3,
    num_classes: int = 10,
) -> Network:
    """`cifar_resnet` with another shortcut, or with its batch norms and ReLUs in another order.

    Every order has the same layers and, for a given seed, the same weights.

    Args:
        depth: The number of layers, 6n + 2.
        shortcut: "identity", "scaled" (by a half), "both-scaled" (the branch too),
            "exclusive-gate", "shortcut-gate", "projected" or "dropout".
        order: "original", "bn-after-addition", "relu-before-addition", "relu-preactivation" or
            "full-preactivation".
        gate_bias: The first bias of the gates, where the shortcut has them.
        width: The first stage's channels. Each later stage doubles them.
        in_channels: The images' channels: 3 for colour, 1 for grey.
        num_classes: The number of logits.

    Returns:
        A `Network` from (N, in_channels, H, W) images to (N, num_classes) logits.
    """
    require_choice("shortcut", shortcut, SHORTCUTS)
    require_choice("order", order, ORDERS)
    require_counts(width=width, in_channels=in_channels, num_classes=num_classes)
    before, ending, after = ORDERS[order]
    shapes = cifar_shapes(depth, width)
    stem, body = nn.Sequential(*conv_bn(in_channels, width, 3), nn.ReLU()), []
    for index, (inputs, outputs, stride) in enumerate(shapes):
        # The stem activates the first block's input, and the last block its own output.
        branch = nn.Sequential(
            *_steps(before if index else "", inputs),
            *conv_bn(inputs, outputs, 3, stride),
            nn.ReLU(),
            conv(outputs, outputs, 3),
            *_steps(ending, outputs),
            *([Scale(0.5)] if shortcut == "both-scaled" else []),
        )
        closing = _steps(after or (before if index == len(shapes) - 1 else ""), outputs)
        route, merge = _route(inputs, outputs, stride, shortcut, gate_bias)
        body.append(Block(branch, route, merge, after=nn.Sequential(*closing) if closing else None))
    return Network(stem, body, classifier(4 * width, num_classes))


def _steps(names: str, channels: int) -> list[nn.Module]:
    return [nn.BatchNorm2d(channels) if name == "bn" else nn.ReLU() for name in names.split()]


def _route(
    inputs: int, outputs: int, stride: int, kind: str, gate_bias: float
) -> tuple[nn.Module | None, nn.Module | None]:
    """The shortcut, and the merge if it is not an addition."""
    route = shortcut_for(inputs, outputs, stride, "C" if kind == "projected" else "A")
    assert route is not None
    if kind.endswith("gate"):
        # torch's own small weights, so that the bias decides where the gate starts.
        logits = nn.Conv2d(inputs, outputs, 1, stride)
        nn.init.constant_(logits.get_parameter("bias"), gate_bias)
        return route, Gate(logits, acts_on="both" if kind == "exclusive-gate" else "shortcut")
    if kind.endswith("scaled"):
        return nn.Sequential(route, Scale(0.5)), None
    return (nn.Sequential(route, nn.Dropout(0.5)) if kind == "dropout" else route), None
