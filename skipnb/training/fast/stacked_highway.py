"""A stack's highway layers, with the backward pass written out.

Autograd would keep more tensors and make more passes over them. Here H and T share one matrix,
whose last column is the bias, and the batch is the last axis, which suits vector instructions.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from skipnb.models import Block, Gate

# For each activation: itself, in place; and its backward pass, given its output.
_ACTIVATIONS = {
    nn.ReLU: (
        torch.relu_,
        lambda g, h, out: torch.ops.aten.threshold_backward.grad_input(g, h, 0, grad_input=out),
    ),
    nn.Tanh: (
        torch.tanh_,
        lambda g, h, out: torch.ops.aten.tanh_backward.grad_input(g, h, grad_input=out),
    ),
}


class StackedHighway(nn.Module):
    """Stands in for the bodies of several coupled highway networks."""

    def __init__(self, bodies: Sequence[Any]) -> None:
        super().__init__()
        self.activation = type(bodies[0][0].branch[1])
        # Laid out column by column in memory, which is how their gradients come out soonest.
        layers = (torch.stack([_joined(b).T for b in same]) for same in zip(*bodies, strict=True))
        self.weights = nn.ParameterList(layer.mT for layer in layers)

    @staticmethod
    def suits(body: nn.Module) -> bool:
        blocks = list(body.children())
        return bool(blocks) and all(
            isinstance(block, Block)
            and isinstance(block.merge, Gate)
            and block.merge.is_highway
            and type(block.branch.get_submodule("1")) in _ACTIVATIONS
            for block in blocks
        )

    def forward(self, x: Tensor) -> Tensor:
        return _Layers.apply(self.activation, x, *self.weights)

    def copy_member(self, index: int, body: Any) -> None:
        for block, weight in zip(body, self.weights, strict=True):
            for linear, half in zip(_linears(block), weight[index].chunk(2), strict=True):
                linear.weight.copy_(half[:, :-1])
                linear.bias.copy_(half[:, -1])


class _Layers(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, activation: type, x: Tensor, *weights: Tensor) -> Tensor:
        activate, _ = _ACTIVATIONS[activation]
        members, batch, width = x.shape
        states = x.new_empty(len(weights) + 1, members, width + 1, batch)
        states[:, :, width] = 1  # meets the column of biases
        xs = states[:, :, :width].unbind()
        xs[0].copy_(x.mT)
        ctx.layers = []
        for weight, state, x, y in zip(weights, states, xs, xs[1:], strict=False):
            h, t = torch.bmm(weight, state).chunk(2, dim=1)
            torch.lerp(x, activate(h), t.sigmoid_(), out=y)
            ctx.layers.append((weight, state, x, h, t))
        ctx.activation = activation
        return xs[-1].mT.contiguous()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        _, through_activation = _ACTIVATIONS[ctx.activation]
        g = gradient.mT.clone(memory_format=torch.contiguous_format)
        members, width, batch = g.shape
        dz = g.new_empty(members, 2 * width, batch)
        dh, dt = dz.chunk(2, dim=1)
        weight_gradients = []
        while ctx.layers:  # y = x + t·(h − x), from the last layer to the first
            weight, state, x, h, t = ctx.layers.pop()
            torch.sub(h, x, out=dt).mul_(g)
            torch.ops.aten.sigmoid_backward.grad_input(dt, t, grad_input=dt)
            g.sub_(torch.mul(g, t, out=dh))  # what the carry gate passes on
            through_activation(dh, h, dh)
            weight_gradients.append(torch.bmm(state, dz.mT).mT)
            g.baddbmm_(weight[:, :, :width].mT, dz)
        return None, g.mT, *reversed(weight_gradients)


def _linears(block: Any) -> tuple[nn.Linear, nn.Linear]:
    return block.branch[0], block.merge.transform


def _joined(block: Block) -> Tensor:
    return torch.cat([torch.column_stack([f.weight, f.bias]) for f in _linears(block)]).detach()
