"""Several fully connected networks of one shape, trained as one.

A thin layer costs less in arithmetic than in the overhead of calling it. A stack pays that once for
all its members. Its tensors have the members along a new first axis, and no operation mixes along
that axis, so a member that diverges cannot touch the others.
"""

import copy
from collections.abc import Iterable, Sequence
from typing import Any, cast

import torch
from torch import Tensor, nn

from skipnb.training.fast.stacked_highway import StackedHighway
from skipnb.training.recipe import Recipe


class StackedLinear(nn.Module):
    def __init__(self, layers: Sequence[nn.Linear]) -> None:
        super().__init__()
        # Stored transposed, so that the gradient comes out in the weight's own layout.
        self.weight = nn.Parameter(torch.stack([layer.weight.detach().T for layer in layers]))
        self.bias = None
        if layers[0].bias is not None:
            self.bias = nn.Parameter(torch.stack([layer.bias.detach()[None] for layer in layers]))

    def forward(self, x: Tensor) -> Tensor:
        x = x.expand(len(self.weight), -1, -1)  # the members share the network's input
        return torch.bmm(x, self.weight) if self.bias is None else self.bias.baddbmm(x, self.weight)

    def copy_member(self, index: int, layer: nn.Linear) -> None:
        layer.weight.copy_(self.weight[index].T)
        if self.bias is not None:
            layer.bias.copy_(self.bias[index, 0])


def stack(members: Sequence[nn.Module]) -> nn.Module:
    """The members' own forward code, with the parts that hold weights replaced by batched ones."""
    batched: dict[int, Any] = {}

    def visit(parts: Sequence[Any]) -> None:
        if isinstance(parts[0], nn.Linear):
            batched[id(parts[0])] = StackedLinear(parts)
        elif isinstance(parts[0], nn.Sequential) and StackedHighway.suits(parts[0]):
            batched[id(parts[0])] = StackedHighway(parts)
        else:
            for children in zip(*(part.children() for part in parts), strict=True):
                visit(children)

    visit(members)
    return copy.deepcopy(members[0], batched)


@torch.no_grad()
def unstack(stacked: nn.Module, members: Sequence[nn.Module]) -> None:
    """Copy the stack's weights back into its members."""
    for name, part in stacked.named_modules():
        if isinstance(part, StackedLinear | StackedHighway):
            for index, member in enumerate(members):
                part.copy_member(index, cast(Any, member.get_submodule(name)))


class StackedSGD(torch.optim.Optimizer):
    """torch.optim.SGD's update, with a rate, momentum and weight decay for each member."""

    def __init__(self, parameters: Iterable[Tensor], recipes: Sequence[Recipe], lr: Tensor) -> None:
        super().__init__(parameters, {"lr": lr})
        self.momentum = lr.new_tensor([recipe.momentum for recipe in recipes]).view(-1, 1, 1)
        self.decay = lr.new_tensor([recipe.weight_decay for recipe in recipes]).view(-1, 1, 1)
        self.decays = any(recipe.weight_decay for recipe in recipes)
        self.nesterov = recipes[0].nesterov

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        descent = -group["lr"].view(-1, 1, 1)
        for weight in group["params"]:
            gradient = weight.grad.addcmul_(weight, self.decay) if self.decays else weight.grad
            velocity = self.state[weight]["momentum_buffer"]
            torch.addcmul(gradient, velocity, self.momentum, out=velocity)
            step = gradient.addcmul_(velocity, self.momentum) if self.nesterov else velocity
            weight.addcmul_(step, descent)
