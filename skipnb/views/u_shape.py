"""A U-Net's diagram. Its blocks are nested, so `network_diagram` would draw only the outermost."""

import copy
from collections.abc import Sequence

import torch
from torch import nn

from skipnb.errors import OptionError
from skipnb.models import Block
from skipnb.models.unet import Join
from skipnb.views import theme
from skipnb.views.svg import WIDE, Diagram, arrow, drawing, text, wire

_HALF, _ROW, _INDENT = 52, 62, 40  # half a box's width; from one level to the next, down and across
_MIDDLE = WIDE / 2
_Shape = tuple[int, ...]


def u_diagram(network: nn.Module, shape: Sequence[int], title: str) -> Diagram:
    """A drawing of a whole U-Net: a box for each pair of convolutions, with the shape it puts out.

    Args:
        network: From `models.unet`, with at most four levels.
        shape: That of one input, such as (1, 572, 572).
        title: The drawing's heading.

    Returns:
        A panel for `figure` or an `Explorer`, which takes a whole row. Its `.svg` is the drawing.
    """
    joins = [part for part in network.modules() if isinstance(part, Join)][::-1]
    if not 1 <= len(joins) <= 4:
        raise OptionError("u_diagram needs a network from models.unet, with at most four levels.")
    down, up, output = _traced(network, shape)
    parts = _end(0, "image", tuple(shape)) + _end(1, "logits", output)
    for level, join in enumerate(joins):
        reach, y = 215 - _INDENT * level, 26 + _ROW * level
        parts += _box(_MIDDLE - reach, y, down[level]) + _box(_MIDDLE + reach, y, up[level])
        parts += _steps(reach, y, last=level + 1 == len(joins))
        # The two convolutions after an unpadded join take 4 pixels off its side.
        crop = 0 if join.padded else (down[level][-1] - up[level][-1] - 4) // 2
        parts += _skip(join.kind, reach - _HALF, y, crop)
    y = 26 + _ROW * len(joins)
    parts += [*_box(_MIDDLE, y, down[-1]), text(_MIDDLE, y + 28, "bottleneck")]
    parts += [text(70, y / 2 + 40, "encoder"), text(WIDE - 70, y / 2 + 40, "decoder")]
    return drawing(title, parts, WIDE, y + 42)


def _traced(network: nn.Module, shape: Sequence[int]) -> tuple[list[_Shape], list[_Shape], _Shape]:
    """The encoder's shapes and the decoder's, each from the top, and the output's."""
    twin = copy.deepcopy(network).to("meta").eval()
    down: list[_Shape] = []
    up: list[_Shape] = []
    for part in twin.modules():
        if isinstance(part, Block | nn.Dropout):  # the dropout lies inside the lowest block
            part.register_forward_pre_hook(lambda _, x: down.append(tuple(x[0].shape[1:])))
            part.register_forward_hook(lambda _, x, y: up.insert(0, tuple(y.shape[1:])))
    return down, up, tuple(twin(torch.empty(1, *shape, device="meta")).shape[1:])


def _box(x: float, y: float, shape: _Shape) -> list[str]:
    frame = f'x="{x - _HALF}" y="{y - 14}" width="{2 * _HALF}" height="28" rx="5"'
    return [f'<rect {frame} stroke="currentColor"/>', _sizes(x, y, shape, 2 * _HALF - 6)]


def _end(side: int, name: str, shape: _Shape) -> list[str]:
    x, tip = (WIDE - 40, WIDE - 84) if side else (40, 113)
    label = [text(x, 16, name), _sizes(x, 35, shape, 78)]
    return [*label, wire(f"M{tip - 29} 26h22"), arrow(tip, 26, -90)]


def _steps(reach: float, y: float, *, last: bool) -> list[str]:
    """Down to the next level on the left, and up from it on the right."""
    left, right = _MIDDLE - reach + _INDENT / 2, _MIDDLE + reach - _INDENT / 2
    parts = [text(left - 22, y + 31, "pool", small=True), arrow(right, y + 14, 180)]
    parts.append(text(right + 32, y + 31, "enlarge", small=True))
    if not last:
        down, up = (wire(f"M{x} {y + start}v28") for x, start in ((left, 14), (right, 20)))
        return [*parts, down, up, arrow(left, y + _ROW - 14, 0)]
    parts.append(wire(f"M{left} {y + 14}V{y + _ROW}H{_MIDDLE - _HALF - 6}"))
    parts.append(wire(f"M{_MIDDLE + _HALF} {y + _ROW}H{right}V{y + 20}"))
    return [*parts, arrow(_MIDDLE - _HALF, y + _ROW, -90)]


def _skip(kind: str, reach: float, y: float, crop: int) -> list[str]:
    if kind == "cut":
        return []
    colour, label = theme.colour(kind), f"crop {crop}" if crop else "skip"
    line = wire(f"M{_MIDDLE - reach} {y}h{2 * reach - 7}", colour, 3)
    return [line, arrow(_MIDDLE + reach, y, -90, colour), text(_MIDDLE, y - 11, label, small=True)]


def _sizes(x: float, y: float, shape: _Shape, room: float) -> str:
    return text(x, y, "×".join(map(str, shape)), small=True, room=room)
