"""A whole network's diagram, with the shapes that an input really takes on its way through."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import torch
from torch import nn

from skipnb.errors import OptionError
from skipnb.models import Block, Concat, Network
from skipnb.views.diagrams import colour_of
from skipnb.views.svg import WIDE, Diagram, arrow, drawing, text, wire

_AXIS, _TALLEST = 92, 84
_NAMED = 68  # the room of a part that has a label to itself


@dataclass(frozen=True)
class _Part:
    name: str
    shape: tuple[int, ...]  # of its output, for one example
    block: Block | None = None


def network_diagram(network: Network, shape: Sequence[int], title: str) -> Diagram:
    """A drawing of a whole network, from left to right: a bar for each block, an arc for a skip.

    A bar is as tall as its output's side, by a square root. Below each stage stands the shape of
    what it puts out.

    Args:
        network: A `Network`, such as `models.cifar_resnet(20)`.
        shape: That of one input, such as (3, 32, 32) or (784,).
        title: The drawing's heading.

    Returns:
        A panel for `figure` or an `Explorer`, which takes a whole row. Its `.svg` is the drawing.
    """
    if not isinstance(network, Network):
        raise OptionError(
            f"network_diagram needs a Network, and this is a {type(network).__name__}. To draw "
            "your own layers, join them with models.Network(stem, body, head)."
        )
    parts = _traced(network, shape)
    stages = [list(run) for _, run in groupby(parts, lambda part: (part.name, part.shape[1:]))]
    blocks = [len(stage) for stage in stages if stage[0].block]
    spare = WIDE - _NAMED * len(stages)
    wires, bars, left = [wire(f"M{_NAMED / 2} {_AXIS}H{WIDE - _NAMED / 2}")], [], 0.0
    for stage in stages:
        room = _NAMED + (spare * len(stage) / sum(blocks) if stage[0].block else 0)
        room += 0 if blocks else spare / len(stages)
        margin = 6 if stage[0].block else room / 2 - 16
        step = (room - 2 * margin) / len(stage)
        for index, part in enumerate(stage):
            start, height = left + margin + index * step, _height(part.shape, parts[0].shape)
            bars.append(_bar(part, start + step / 2, min(0.4 * step, 24), height))
            wires += _skips(part.block, start, step, height, earlier=index)
        bars += _label(stage, left, room)
        left += room
    ending = arrow(WIDE - _NAMED / 2 - 8, _AXIS, -90)
    return drawing(title, [*wires, ending, *bars], WIDE, _AXIS + _TALLEST // 2 + 52)


@torch.no_grad()
def _traced(network: Network, shape: Sequence[int]) -> list[_Part]:
    network, x = copy.deepcopy(network).cpu().eval(), torch.zeros(1, *shape)
    parts = [_Part("input", tuple(shape))]
    parts.append(_Part("stem", tuple((x := network.stem(x)).shape[1:])))
    layers = list(_layers(network.body))
    skips = any(isinstance(layer, Block) and layer.shortcut is not None for layer in layers)
    for layer in layers:
        size = tuple((x := layer(x)).shape[1:])
        if isinstance(layer, Block) and (layer.shortcut is not None or not skips):
            name = "layer" if isinstance(layer.merge, Concat) else "block"
            parts.append(_Part(name, size, layer))
        else:
            parts.append(_Part("transition", size))
    return [*parts, _Part("head", tuple(network.head(x).shape[1:]))]


def _layers(body: nn.Module) -> Iterator[nn.Module]:
    for layer in body.children():
        holds_blocks = any(isinstance(part, Block) for part in layer.children())
        yield from _layers(layer) if holds_blocks and not isinstance(layer, Block) else [layer]


def _height(shape: tuple[int, ...], first: tuple[int, ...]) -> float:
    if len(shape) != len(first):
        return 18
    return max(18, _TALLEST * min(1, shape[-1] / first[-1]) ** (0.5 if len(shape) > 1 else 0.3))


def _bar(part: _Part, x: float, width: float, height: float) -> str:
    plain = part.block is not None and part.block.shortcut is None
    colour = colour_of(part.block) if part.block and plain else "currentColor"
    dashed = ' stroke-dasharray="3 2"' * (part.name == "input")
    return (
        f'<rect x="{x - width / 2:.1f}" y="{_AXIS - height / 2:.1f}" width="{width:.1f}" '
        f'height="{height:.1f}" rx="2" stroke="{colour}" stroke-width="1.2"{dashed}/>'
    )


def _skips(block: Block | None, x: float, step: float, height: float, earlier: int) -> list[str]:
    """Over this block. What is concatenated also arrives from every earlier block of the stage."""
    if block is None or block.shortcut is None:
        return []
    reach = range(earlier + 1) if isinstance(block.merge, Concat) else [0]
    arcs = []
    for back in reach:
        start, end = x - back * step + 0.06 * step, x + 0.94 * step
        # A cubic curve rises three quarters of the way to its control points.
        rise = height / 2 + 16 + (_AXIS - height / 2 - 20) * back / (back + 3)
        top = _AXIS - rise / 0.75
        path = f"M{start:.1f} {_AXIS}C{start:.1f} {top:.1f} {end:.1f} {top:.1f} {end:.1f} {_AXIS}"
        arcs.append(wire(path, colour_of(block), 1 if back else min(2.4, step / 6)))
    return arcs


def _label(stage: list[_Part], left: float, room: float) -> list[str]:
    last, y = stage[-1], _AXIS + _TALLEST / 2 + 8
    name = f"{len(stage)} {last.name}{'s' * (len(stage) > 1)}" if last.block else last.name
    middle = round(left + room / 2, 1)
    sizes = "×".join(map(str, last.shape)) if len(last.shape) > 1 else f"width {last.shape[0]}"
    shape = text(middle, y + 33, sizes, small=True, room=room - 8)
    bracket = [wire(f"M{left + 6:.1f} {y - 4}v4h{room - 12:.1f}v-4")] if last.block else []
    return [*bracket, text(middle, y + 15, name), shape]
