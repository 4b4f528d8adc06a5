"""The network of Ronneberger, Fischer and Brox (2015): blocks nested, not chained."""

from collections.abc import Collection

import torch
from torch import Tensor, nn

from skipnb.errors import OptionError, require_choice, require_counts
from skipnb.models.blocks import Block
from skipnb.models.segmenter import Segmenter
from skipnb.models.sizes import limited


@limited
def unet(
    *,
    in_channels: int = 1,
    num_classes: int = 2,
    width: int = 64,
    levels: int = 4,
    padding: str = "valid",
    merge: str = "concat",
    cut: Collection[int] = (),
    batch_norm: bool = False,
    dropout: float = 0.5,
) -> Segmenter:
    """The U-Net (Ronneberger et al., 2015).

    Each level is a block whose branch pools, runs the levels below, and enlarges the result. A
    level that is cut, or whose `merge` is "add", has half as many channels to decode, so its
    decoder is widened by half: that restores its weights and multiply-adds.

    Args:
        in_channels: The images' channels: 3 for colour, 1 for grey.
        num_classes: The number of logits for each pixel.
        width: The channels at full resolution. Each level doubles them.
        levels: How many times the image is halved.
        padding: "valid", as in the paper, gives an output smaller than the input. "same" keeps any
            input size.
        merge: "concat" or "add".
        cut: The levels that lose their skip, counted from 0 at full resolution.
        batch_norm: Whether to normalise after each 3×3 convolution.
        dropout: The probability, at the lowest level.

    Returns:
        A `Network` from (N, in_channels, H, W) images to (N, num_classes, H′, W′) logits.
    """
    require_counts(in_channels=in_channels, num_classes=num_classes, width=width, levels=levels)
    require_choice("padding", padding, ("valid", "same"))
    require_choice("merge", merge, ("concat", "add"))
    for level in cut:
        require_choice("level to cut", level, range(levels))
    padded, period = padding == "same", 2**levels

    def two_convolutions(*channels: int) -> nn.Sequential:
        layers = nn.Sequential()
        for inputs, outputs in zip(channels, channels[1:], strict=False):
            layers.append(_he(nn.Conv2d(inputs, outputs, 3, padding=int(padded))))
            layers.extend([nn.BatchNorm2d(outputs), nn.ReLU()] if batch_norm else [nn.ReLU()])
        return layers

    def block(level: int) -> Block:
        c = width * 2**level
        branch = nn.Sequential(
            nn.MaxPool2d(2, ceil_mode=True),
            two_convolutions(c, 2 * c, 2 * c),
            block(level + 1) if level + 1 < levels else nn.Dropout(dropout),
            _he(nn.ConvTranspose2d(2 * c, c, 2, stride=2), fan_in=2 * c),
        )
        kind = "cut" if level in cut else merge
        decoder = (2 * c, c, c) if kind == "concat" else (c, 3 * c // 2, c)
        return Block(branch, nn.Identity(), Join(kind, padded), after=two_convolutions(*decoder))

    parts = (
        two_convolutions(in_channels, width, width),
        [block(0)],
        nn.Conv2d(width, num_classes, 1),
    )
    if padded:
        return Segmenter(*parts, context=6 * period, padded=True, period=period)
    return _UnpaddedUNet(*parts, context=6 * period - 4, period=period, remainder=4 % period)


class Join(nn.Module):
    """Brings the enlarged map and the skip to one size, then joins them as `kind` says."""

    def __init__(self, kind: str, padded: bool) -> None:
        super().__init__()
        self.kind, self.padded = kind, padded

    def forward(self, branch: Tensor, shortcut: Tensor, x: Tensor) -> Tensor:
        if self.padded:  # pooling rounded an odd side up, which leaves one pixel too many
            branch = branch[:, :, : x.shape[2], : x.shape[3]]
        else:
            lost = (x.shape[2] - branch.shape[2]) // 2
            shortcut = shortcut[:, :, lost:-lost, lost:-lost]
        if self.kind == "cut":
            return branch
        return branch + shortcut if self.kind == "add" else torch.cat([shortcut, branch], 1)

    def extra_repr(self) -> str:
        return self.kind


class _UnpaddedUNet(Segmenter):
    def forward(self, x: Tensor) -> Tensor:
        for side in x.shape[-2:]:
            fitting = self.output_side(max(1, side - 2 * self.context)) + 2 * self.context
            if side != fitting:
                raise OptionError(
                    f"An unpadded U-Net cannot take a side of {side}: each pooling needs an even "
                    f"side, and the border loses {self.context} pixels. Try {fitting}, or "
                    'padding="same", or skipnb.segmentation.predict, which takes any size.'
                )
        return super().forward(x)


def _he(layer: nn.Conv2d | nn.ConvTranspose2d, fan_in: int | None = None) -> nn.Module:
    nn.init.normal_(layer.weight, std=(2 / (fan_in or layer.weight[0].numel())) ** 0.5)
    nn.init.zeros_(layer.get_parameter("bias"))
    return layer
