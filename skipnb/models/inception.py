"""A small network of Inception-ResNet blocks (Szegedy et al., 2016), as wide as you like."""

import torch
from torch import Tensor, nn

from skipnb.errors import require_counts
from skipnb.models.blocks import Block, Network, Scale
from skipnb.models.layers import classifier, conv, conv_bn
from skipnb.models.sizes import limited


class Towers(nn.ModuleList):
    """Several branches of one input, side by side as channels."""

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([tower(x) for tower in self], 1)


@limited
def inception_resnet(
    *,
    width: int = 1024,
    blocks: int = 6,
    tower: int = 16,
    scale: float = 1.0,
    extra_norm: bool = False,
    in_channels: int = 3,
    num_classes: int = 10,
) -> Network:
    """A small network of Inception-ResNet blocks, y = ReLU(x + scale·F(x)) (Szegedy et al., 2016).

    As in the paper's last blocks, F joins a 1×1 tower to a 1×1, 1×3, 3×1 one, and ends in a linear
    1×1 convolution.

    Args:
        width: The channels of the stream, which has an eighth of the image's side.
        blocks: The number of blocks.
        tower: The channels of each tower.
        scale: The constant that multiplies each branch.
        extra_norm: Gives the branch's last convolution a batch norm, which the paper's lacks.
        in_channels: The images' channels: 3 for colour, 1 for grey.
        num_classes: The number of logits.

    Returns:
        A `Network` from (N, in_channels, H, W) images to (N, num_classes) logits.
    """
    require_counts(width=width, blocks=blocks, tower=tower)
    require_counts(in_channels=in_channels, num_classes=num_classes)

    def unit(inputs: int, height: int, across: int) -> list[nn.Module]:
        layer = nn.Conv2d(inputs, tower, (height, across), padding="same", bias=False)
        nn.init.kaiming_normal_(layer.weight)
        return [layer, nn.BatchNorm2d(tower), nn.ReLU()]

    def block() -> Block:
        short = nn.Sequential(*unit(width, 1, 1))
        long = nn.Sequential(*unit(width, 1, 1), *unit(tower, 1, 3), *unit(tower, 3, 1))
        widen = (
            conv_bn(2 * tower, width, 1) if extra_norm else [conv(2 * tower, width, 1, bias=True)]
        )
        branch = nn.Sequential(Towers([short, long]), *widen, Scale(scale))
        return Block(branch, nn.Identity(), after=nn.ReLU())

    stem = nn.Sequential()
    for inputs, outputs in ((in_channels, 8), (8, 16), (16, 32)):
        stem.extend([*conv_bn(inputs, outputs, 3, 2), nn.ReLU()])
    stem.extend([*conv_bn(32, width, 1), nn.ReLU()])
    return Network(stem, [block() for _ in range(blocks)], classifier(width, num_classes))
