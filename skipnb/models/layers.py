"""Pieces that the families share."""

from collections.abc import Callable, Sequence

from torch import nn

from skipnb.errors import OptionError, require_choice, require_counts

INITIALISERS: dict[str, Callable] = {
    "xavier": nn.init.xavier_normal_,
    "he": nn.init.kaiming_normal_,
}


def linear(inputs: int, outputs: int, init: str = "xavier", bias: float | None = 0.0) -> nn.Linear:
    require_choice("init", init, INITIALISERS)
    layer = nn.Linear(inputs, outputs, bias=bias is not None)
    INITIALISERS[init](layer.weight)
    if bias is not None:
        nn.init.constant_(layer.bias, bias)
    return layer


def conv(inputs: int, outputs: int, size: int, stride: int = 1, *, bias: bool = False) -> nn.Conv2d:
    """He-initialised, and padded so that only the stride changes the image's size."""
    layer = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=bias)
    nn.init.kaiming_normal_(layer.weight)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer


def conv_bn(inputs: int, outputs: int, size: int, stride: int = 1) -> list[nn.Module]:
    return [conv(inputs, outputs, size, stride), nn.BatchNorm2d(outputs)]


def bn_relu(channels: int) -> list[nn.Module]:
    return [nn.BatchNorm2d(channels), nn.ReLU()]


def imagenet_stem(outputs: int) -> nn.Sequential:
    """Quarters the image's side before any block sees it."""
    return nn.Sequential(*conv_bn(3, outputs, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, padding=1))


def classifier(channels: int, num_classes: int) -> nn.Sequential:
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, num_classes))


def require_stages(widths: Sequence[int], layers: Sequence[int]) -> None:
    if len(widths) != len(layers) or not widths:
        raise OptionError(f"Give one width and one layer count a stage, not {widths} and {layers}.")
    require_counts(widths=min(widths), layers=min(layers))


def blocks_per_stage(depth: int, step: int, others: int) -> int:
    """The n of a network whose depth is step·n + others."""
    require_counts(depth=depth)
    n, remainder = divmod(depth - others, step)
    if remainder or n < 1:
        below = step * max(n, 1) + others
        raise OptionError(
            f"depth must be {step}n + {others}, such as {below} or {below + step}, not {depth}."
        )
    return n
