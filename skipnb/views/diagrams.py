"""A block's diagram, drawn from the module itself so that it cannot disagree with the code."""

from typing import TypeGuard, TypeVar

from torch import nn

from skipnb.errors import OptionError
from skipnb.models import Add, Block, Concat, Gate, Scale
from skipnb.models.gated import ConstrainedOpening, Opening
from skipnb.models.resnet import SubsampleAndPad
from skipnb.models.scaled import Multiplier
from skipnb.models.stochastic import ScaledAdd
from skipnb.models.transformer import Attention
from skipnb.models.unet import Join
from skipnb.views import theme
from skipnb.views.svg import Diagram, arrow, circle, drawing, text, wire

_BRANCH, _GATE, _SHORTCUT = 62, 180, 286  # the columns' centres
_FORK, _STEP = 34, 38
_Merge = TypeVar("_Merge", bound=nn.Module)


def block_diagram(block: Block, title: str, *, channels: bool = False) -> Diagram:
    """A drawing of one block: the branch on the left, and the shortcut, in colour, on the right.

    Args:
        block: A `Block`, such as `model.body[0]`. A merge whose `forward` is your own is drawn as
            a box with the name of its class.
        title: The drawing's heading.
        channels: Whether each convolution says how many channels it puts out.

    Returns:
        A panel for `figure` or an `Explorer`. Its `.svg` is the drawing.
    """
    if not isinstance(block, Block):
        raise OptionError(
            f"block_diagram needs one Block, and this is a {type(block).__name__}. The book's "
            "networks have theirs in model.body, or model.body[0] of a DenseNet. To draw your "
            "own layers, join them with models.Block(branch, shortcut)."
        )
    merge = None if block.shortcut is None else block.merge
    colour, branch = colour_of(block), _labels(block.branch, channels)
    if _acts_as(merge, ScaledAdd):
        branch.append(f"× {merge.factor:.3g}")
    shortcut = [] if block.shortcut is None else _labels(block.shortcut, channels)
    gate = _gate_labels(merge) if _acts_as(merge, Gate) else []
    y = _FORK + _STEP * (max(len(branch), len(shortcut), len(gate)) + 1)
    wires: list[str] = []
    nodes = _boxes(_BRANCH, _FORK, branch, colour if merge is None else None)
    if _acts_as(merge, Gate):
        wires, products = _products(merge, y)
        nodes, y = [*nodes, *_boxes(_GATE, _FORK, gate), *products], y + _STEP
    if merge is None:
        y -= _STEP
    else:
        sign = _sign(merge)
        edge = _BRANCH + (11 if sign else 52)  # of the circle or the box
        wires.append(wire(f"M{_BRANCH} {_FORK}H{_SHORTCUT}V{y}H{edge + 8}", colour, 3))
        wires.append(arrow(edge, y, 90, colour))
        nodes += _boxes(_SHORTCUT, _FORK, shortcut, colour)
        name = "no skip" if _acts_as(merge, Join) else type(merge).__name__
        nodes += [circle(_BRANCH, y, sign)] if sign else _boxes(_BRANCH, y - _STEP, [name], colour)
    after = [] if block.after is None else _labels(block.after)
    nodes += _boxes(_BRANCH, y, after)
    end = y + _STEP * (len(after) + 1)
    wires += [wire(f"M{_BRANCH} 20V{end - 6}"), arrow(_BRANCH, end, 0)]
    nodes += [text(_BRANCH, 9, "x", italic=True), text(_BRANCH, end + 10, "y", italic=True)]
    width = 2 * _BRANCH if block.shortcut is None else _SHORTCUT + _BRANCH
    return drawing(title, wires + nodes, width, end + 24)


def _acts_as(merge: object, kind: type[_Merge]) -> TypeGuard[_Merge]:
    """A subclass counts unless it has a `forward` of its own, which might do anything."""
    return isinstance(merge, kind) and type(merge).forward is kind.forward


def _sign(merge: nn.Module) -> str | None:
    """What finally joins the two sides, if that is known."""
    if _acts_as(merge, Join):
        return {"add": "+", "concat": "‖"}.get(merge.kind)
    if _acts_as(merge, Concat):
        return "‖"
    return "+" if any(_acts_as(merge, kind) for kind in (Add, ScaledAdd, Gate)) else None


def _gate_labels(gate: Gate) -> list[str]:
    labels, ending = _labels(gate.transform), ["sigmoid"] if gate.sigmoid else []
    if gate.carry is None:
        return labels + ending
    alike = _labels(gate.carry) == labels
    return [f"two {label}s" for label in (labels if alike else ["network"]) + ending]


def _products(gate: Gate, y: int) -> tuple[list[str], list[str]]:
    """The wires and nodes by which a gate multiplies each side that it acts on, at height `y`."""
    wires, nodes = [], []
    sides = {
        "branch": (_BRANCH, 1, "T"),
        "shortcut": (_SHORTCUT, -1, "1 − T" if gate.carry is None else "C"),
    }
    for side, (x, way, factor) in sides.items():
        if gate.acts_on in (side, "both"):
            wires += [wire(f"M{_GATE} {y}H{x + 18 * way}"), arrow(x + 11 * way, y, 90 * way)]
            nodes += [circle(x, y, "×"), text((x + _GATE) / 2, y - 10, factor, italic=True)]
    return [wire(f"M{_GATE} {_FORK}V{y}"), *wires], nodes


def colour_of(block: Block) -> str:
    if block.shortcut is None:
        return theme.PLAIN
    if isinstance(block.merge, Gate):
        return theme.HIGHWAY
    if _sign(block.merge) != "+":
        return theme.CONCATENATED if _sign(block.merge) == "‖" else theme.NEUTRAL
    if any(isinstance(part, nn.Dropout) for part in block.shortcut.modules()):
        return theme.NEUTRAL
    scales = any(isinstance(part, Scale) for part in block.shortcut.modules())
    if scales or isinstance(block.after, nn.LayerNorm):
        return theme.SCALED
    return theme.PROJECTED if list(block.shortcut.parameters()) else theme.RESIDUAL


def _labels(module: nn.Module, channels: bool = False) -> list[str]:
    match module:
        case nn.Sequential():
            return [label for child in module for label in _labels(child, channels)]
        case nn.Identity():
            return []
        case nn.Conv2d(kernel_size=(height, width)):
            return [f"{height}×{width}" + (f", {module.out_channels}" if channels else " conv")]
        case nn.BatchNorm1d() | nn.BatchNorm2d():
            return ["batch norm"]
        case nn.LayerNorm():
            return ["layer norm"]
        case ConstrainedOpening():
            floor = f"{module.floor:g} + {1 - module.floor:g} σ"
            return [*_labels(module.logits), floor]
        case Opening():
            return [*_labels(module.logits), "sigmoid"]
        case Multiplier():
            return ["× α"]
        case Scale():
            return [f"× {module.factor}"]
        case SubsampleAndPad():
            return ["slice and pad"]
        case nn.Linear() | nn.Tanh() | nn.Sigmoid() | nn.Dropout() | Attention():
            return [type(module).__name__.lower()]
    return [type(module).__name__]


def _boxes(x: int, top: int, labels: list[str], colour: str | None = None) -> list[str]:
    stroke = f'stroke="{colour}" stroke-width="2"' if colour else 'stroke="currentColor"'
    return [
        f'<rect x="{x - 52}" y="{y - 13}" width="104" height="26" rx="5" {stroke}/>'
        + text(x, y, label, room=98)
        for y, label in ((top + _STEP * row, label) for row, label in enumerate(labels, 1))
    ]
