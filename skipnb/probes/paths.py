"""A network with shortcuts as a collection of paths (Veit et al., 2016)."""

from collections.abc import Iterable, Iterator, Sequence

import torch
from torch import Tensor, nn

from skipnb.errors import OptionError, require_counts
from skipnb.models import Block, Network
from skipnb.models.densenet import DenseBlock
from skipnb.probes.common import copy_of, has_shortcut, loss_of, require_network, takes_arrays


@takes_arrays
def path_gradients(
    model: Network, x: Tensor, y: Tensor, lengths: Sequence[int], *, samples: int = 8
) -> Tensor:
    """How much gradient random paths of each length carry (Veit et al., 2016, Figure 6).

    The forward pass uses the whole network, in evaluation mode. The backward pass goes through
    each block's own merge, and then takes either the branch or the shortcut. What flows through the
    merge's third argument, x, as it does through a gate's weights, counts with the branch. So the
    shortcut of a highway layer carries C times the gradient, and the gradients of all the paths
    add up to the whole network's.

    Every path crosses the plain blocks and other layers of the body. A sequence of blocks, such as
    a DenseNet's, counts block by block; a block inside another's branch is part of that branch.

    Args:
        model: A `Network` with a shortcut in at least one block, and any merges.
        x: A batch of inputs.
        y: Their labels: (N,), or one for each token or pixel.
        lengths: How many branches a path takes, from 0 to the number of blocks with shortcuts.
        samples: How many random paths to draw of each length.

    Returns:
        (lengths, samples): the norm of the gradient that each path brings to the body's input.
    """
    blocks = count_shortcuts(model)
    require_counts(samples=samples)
    if not blocks:
        raise OptionError("path_gradients needs a shortcut in at least one block of the body.")
    if not all(0 <= k <= blocks for k in lengths):
        raise OptionError(f"Paths through this network need lengths of 0 to {blocks}.")
    paths = Paths(model, x, y)

    def norm(length: int) -> float:
        direction, size = paths.gradient((torch.randperm(blocks) < length).tolist())
        return size * direction.norm().item()

    return torch.tensor([[norm(k) for _ in range(samples)] for k in lengths], dtype=torch.float64)


def count_shortcuts(model: Network) -> int:
    """The length of the longest path."""
    require_network(model, "path_gradients")
    return sum(map(has_shortcut, _in_order(model.body)))


class Paths:
    """One forward pass, cut into steps that can each be differentiated alone."""

    def __init__(self, model: Network, x: Tensor, y: Tensor) -> None:
        model = copy_of(model).eval().requires_grad_(False)
        # A step is an input, and its output by each route: one, or the shortcut and the branch.
        self.steps: list[tuple[Tensor, tuple[Tensor, ...]]] = []
        x = model.stem(x)
        with torch.enable_grad():
            for layer in _in_order(model.body):
                if isinstance(layer, Block) and has_shortcut(layer):
                    x = self._fork(layer, x)
                    x = x if layer.after is None else self._cross(layer.after, x)
                else:
                    x = self._cross(layer, x)
            x = x.detach().requires_grad_()
            (self.last,) = torch.autograd.grad(loss_of(model.head(x.clone()), y), x)

    def gradient(self, branches: Sequence[bool]) -> tuple[Tensor, float]:
        """The gradient of the path that takes these branches, last block first.

        It is a tensor times a number, since a long path's gradient would underflow float32.
        """
        gradient, size, choices = self.last, 1.0, iter(branches)
        for x, routes in reversed(self.steps):
            by_shortcut = len(routes) == 2 and not next(choices)
            output = routes[0 if by_shortcut else -1]
            if not output.requires_grad:  # a merge may ignore one of its inputs
                return torch.zeros_like(self.steps[0][0]), 0.0
            before = gradient
            (gradient,) = torch.autograd.grad(
                output, x, gradient, retain_graph=True, materialize_grads=True
            )
            if not (by_shortcut and torch.equal(gradient, before)):  # an identity needs no rounding
                norm = gradient.norm().item()
                gradient, size = gradient / (norm or 1), size * norm
        return gradient, size

    # Layers are given clones, which they may change in place.
    def _cross(self, layer: nn.Module, x: Tensor) -> Tensor:
        x = x.detach().requires_grad_()
        self.steps.append((x, (y := layer(x.clone()),)))
        return y

    def _fork(self, block: Block, x: Tensor) -> Tensor:
        assert block.shortcut is not None
        x = x.detach().requires_grad_()
        branch, shortcut = block.branch(x.clone()), block.shortcut(x.clone())
        by_shortcut = block.merge(branch.detach().clone(), shortcut.clone(), x.detach().clone())
        by_branch = block.merge(branch.clone(), shortcut.detach().clone(), x.clone())
        self.steps.append((x, (by_shortcut, by_branch)))
        return by_branch


def _in_order(layers: Iterable[nn.Module]) -> Iterator[nn.Module]:
    for layer in layers:
        if isinstance(layer, nn.Sequential) and type(layer) in (nn.Sequential, DenseBlock):
            yield from _in_order(layer)
        else:
            yield layer
