"""Partial linearisation (Ali Mehmeti-Göpel and Wand, 2025): ReLUs that can turn into identities."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skipnb.errors import OptionError, require_choice
from skipnb.models.blocks import Network
from skipnb.models.needs import Needs
from skipnb.models.resnet import cifar_resnet
from skipnb.models.sizes import limited

GRAINS = ("channel", "layer", "released")
SNAP = 0.01  # a slope this near 1 is frozen there


class Slopes(nn.Module):
    """max(0, z) + α·min(0, z), with an α for each channel or one for all. It starts as a ReLU.

    `share` is the probability that a path crosses this layer: ½ inside a residual branch.
    """

    linear: Tensor

    def __init__(self, channels: int, by: str, share: float) -> None:
        super().__init__()
        units = channels if by == "channel" else 1
        self.slope = nn.Parameter(torch.zeros(units))
        self.offsets = nn.Parameter(torch.zeros(channels)) if by == "released" else None
        self.register_buffer("linear", torch.zeros(units, dtype=torch.bool))
        self.unit = share / units  # what freezing one α takes from the NAPL
        self.penalised = True  # until freezing one more α would take the NAPL below its target

    def forward(self, z: Tensor) -> Tensor:
        slope: Tensor = self.slope
        if self.offsets is not None and not self.penalised:
            slope = slope + self.offsets
        return F.prelu(z, torch.where(self.linear, 1.0, slope))

    def needs(self) -> Needs:
        return Needs(penalty=self.penalty)

    def penalty(self, z: Tensor, targets: Tensor) -> Tensor:
        # The clamp keeps the square root's slope finite.
        distance = (1 - self.slope).abs().clamp(min=SNAP / 2).sqrt()
        return (distance * ~self.linear).sum() * self.penalised


class Linearised(Network):
    """Before each training step, freezes the slopes that have reached 1, down to `target`."""

    def __init__(self, network: Network, target: float) -> None:
        super().__init__(network.stem, network.body, network.head)
        self.target = target

    def needs(self) -> Needs:
        return Needs(dynamic=True)

    def layers(self) -> list[Slopes]:
        """The activations with learned slopes, in order.

        Returns:
            Modules with a `.slope` and a `.linear` mask, both (channels,) or (1,). The mask is True
            where the slope is frozen at 1.
        """
        return [part for part in self.modules() if isinstance(part, Slopes)]

    def napl(self) -> float:
        """The normalised average path length: the mean number of nonlinear units on a path.

        Returns:
            That mean, with shortcut and branch equally likely at every block.
        """
        return math.fsum(layer.unit * int((~layer.linear).sum()) for layer in self.layers())

    def forward(self, x: Tensor) -> Tensor:
        excess = self.napl() - self.target + 1e-9
        for layer in self.layers() if self.training else []:
            arrived = (((1 - layer.slope).abs() < SNAP) & ~layer.linear).nonzero()
            arrived = arrived[: max(0, int(excess / layer.unit))]
            layer.linear[arrived] = True
            excess -= layer.unit * len(arrived)
        for layer in self.layers():
            layer.penalised = layer.unit <= excess
        return super().forward(x)


@limited
def linearised_resnet(
    depth: int,
    *,
    by: str = "channel",
    target: float = 0.0,
    shortcut: str = "none",
    width: int = 16,
    in_channels: int = 3,
    num_classes: int = 10,
) -> Linearised:
    """A `cifar_resnet` whose ReLUs can become identities (Ali Mehmeti-Göpel and Wand, 2025).

    Every ReLU has a learned slope. A recipe's `penalty` pulls the slopes to 1, where they are
    frozen.

    Args:
        depth: The number of layers, 6n + 2: 8, 14, 20, 32, 56, 110 and so on.
        by: A slope for each "channel", or each "layer"; "released" is by layer until the target is
            reached, and by channel from then on.
        target: The `.napl()`, 0 or more, at which the penalty and the freezing stop.
        shortcut: "A", "B", "C" or "none", as in `cifar_resnet`.
        width: The first stage's channels. Each later stage doubles them.
        in_channels: The images' channels: 3 for colour, 1 for grey.
        num_classes: The number of logits.

    Returns:
        A `Network` from (N, in_channels, H, W) images to (N, num_classes) logits. It also has
        `.napl()` and `.layers()`.
    """
    require_choice("by", by, GRAINS)
    if target < 0:
        raise OptionError(f"target counts nonlinear units on a path, so it cannot be {target}.")
    options = {"width": width, "in_channels": in_channels, "num_classes": num_classes}
    network = cifar_resnet(depth, shortcut=shortcut, **options)  # type: ignore[arg-type]
    channels = width
    for name, part in list(network.named_modules()):
        if isinstance(part, nn.BatchNorm2d):
            channels = part.num_features
        elif isinstance(part, nn.ReLU):
            share = 0.5 if "branch" in name and shortcut != "none" else 1.0
            network.set_submodule(name, Slopes(channels, by, share))
    return Linearised(network, target)
