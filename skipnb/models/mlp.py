"""Fully connected networks for N×784 inputs. Depth counts the hidden layers."""

from torch import nn

from skipnb.errors import require_choice, require_counts
from skipnb.models.blocks import Block, Gate, Network, Scale
from skipnb.models.layers import linear
from skipnb.models.sizes import limited

ACTIVATIONS = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
    "elu": nn.ELU,
    "gelu": nn.GELU,
}
SHORTCUTS = ("none", "identity", "scaled", "gated", "projected")


@limited
def plain_mlp(
    depth: int,
    *,
    width: int = 71,
    activation: str = "relu",
    init: str | None = None,
    batch_norm: bool = False,
    num_classes: int = 10,
) -> Network:
    """A fully connected network without shortcuts: the baseline of Srivastava et al. (2015).

    Args:
        depth: The number of hidden layers.
        width: The units in each hidden layer. At 71, a layer costs what a highway layer does at 50.
        activation: "relu", "tanh", "sigmoid", "elu" or "gelu".
        init: "xavier" or "he". None is He for ReLU, ELU and GELU, and Xavier otherwise.
        batch_norm: Whether every layer has batch normalisation.
        num_classes: The number of logits.

    Returns:
        A `Network` from (N, 784) rows to (N, num_classes) logits.
    """
    require_counts(depth=depth, width=width, num_classes=num_classes)
    stem = dense_layer(784, width, activation, init, batch_norm)
    body = [
        Block(dense_layer(width, width, activation, init, batch_norm)) for _ in range(depth - 1)
    ]
    return Network(stem, body, linear(width, num_classes))


@limited
def highway_mlp(
    depth: int,
    *,
    width: int = 50,
    gate_bias: float = -2.0,
    activation: str = "relu",
    coupled: bool = True,
    num_classes: int = 10,
) -> Network:
    """A fully connected highway network (Srivastava et al., 2015, section 3.1).

    Args:
        depth: The number of hidden layers: one plain, then depth − 1 highway layers.
        width: The units in each hidden layer.
        gate_bias: The transform gates' bias at the start. The lower it is, the more nearly shut
            they are.
        activation: "relu", "tanh", "sigmoid", "elu" or "gelu".
        coupled: Whether C = 1 − T. If not, the carry gate has its own weights, and starts near 1 −
            T.
        num_classes: The number of logits.

    Returns:
        A `Network` from (N, 784) rows to (N, num_classes) logits.
    """
    require_counts(depth=depth, width=width, num_classes=num_classes)
    stem = dense_layer(784, width, activation)
    body = [_highway_layer(width, activation, gate_bias, coupled) for _ in range(depth - 1)]
    return Network(stem, body, linear(width, num_classes))


@limited
def shortcut_mlp(
    depth: int,
    *,
    shortcut: str = "identity",
    width: int = 50,
    gate_bias: float = -2.0,
    activation: str = "tanh",
    num_classes: int = 10,
) -> Network:
    """The tour's fully connected network: one kind of branch, beside a choice of shortcuts.

    Args:
        depth: The number of hidden layers.
        shortcut: "identity", "none", "scaled" (by 0.5), "gated" (a highway layer) or "projected" (a
            learned matrix).
        width: The units in each hidden layer.
        gate_bias: The transform gates' bias at the start. The lower it is, the more nearly shut
            they are.
        activation: "relu", "tanh", "sigmoid", "elu" or "gelu".
        num_classes: The number of logits.

    Returns:
        A `Network` from (N, 784) rows to (N, num_classes) logits.
    """
    require_counts(depth=depth, width=width, num_classes=num_classes)
    require_choice("shortcut", shortcut, SHORTCUTS)

    def block() -> Block:
        if shortcut == "gated":
            return _highway_layer(width, activation, gate_bias, coupled=True)
        branch = dense_layer(width, width, activation)
        if shortcut == "projected":
            return Block(branch, linear(width, width, bias=None))
        return Block(branch, {"identity": nn.Identity(), "scaled": Scale(0.5)}.get(shortcut))

    stem = dense_layer(784, width, activation)
    return Network(stem, [block() for _ in range(depth - 1)], linear(width, num_classes))


def _highway_layer(width: int, activation: str, gate_bias: float, coupled: bool) -> Block:
    branch = dense_layer(width, width, activation)
    transform = linear(width, width, bias=gate_bias)
    carry = None if coupled else linear(width, width, bias=-gate_bias)
    return Block(branch, nn.Identity(), Gate(transform, carry))


def dense_layer(
    inputs: int, outputs: int, activation: str, init: str | None = None, batch_norm: bool = False
) -> nn.Sequential:
    require_choice("activation", activation, ACTIVATIONS)
    layer = linear(inputs, outputs, init or ("he" if activation.endswith("elu") else "xavier"))
    norm = [nn.BatchNorm1d(outputs)] if batch_norm else []
    return nn.Sequential(layer, *norm, ACTIVATIONS[activation]())
