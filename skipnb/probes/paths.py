"""A residual network as a collection of paths (Veit et al., 2016)."""

import copy
from collections.abc import Iterable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skipnb.errors import OptionError
from skipnb.models import Block, Network


def movable_blocks(model: Network, x: Tensor) -> list[list[int]]:
    """The blocks whose output has their input's shape, in groups of one shape."""
    groups: dict[torch.Size, list[int]] = {}
    model = copy.deepcopy(model).eval()
    x = model.stem(x[:1])
    for index, block in enumerate(model.body):
        before, x = x.shape, block(x)
        if x.shape == before:
            groups.setdefault(before, []).append(index)
    return list(groups.values())


def lesioned(
    model: Network, *, delete: Iterable[int] = (), swap: Iterable[tuple[int, int]] = ()
) -> Network:
    """A view of a trained network with some blocks' branches deleted and some pairs exchanged.

    Blocks count from 0. What follows a block's merge stays where it is. A plain block's branch is
    replaced by the identity, so it must be one of `movable_blocks`, as must swapped ones.
    """
    if model.training:
        raise OptionError("Lesions are made in a trained network: call model.eval() first.")
    delete, swap = list(delete), list(swap)
    for index in [*delete, *(index for pair in swap for index in pair)]:
        if not 0 <= index < len(model.body):
            raise OptionError(f"The blocks are 0 to {len(model.body) - 1}; there is no {index}.")
    # Shallow copies: the weights are shared, so a lesion is quick to build.
    blocks = [copy.copy(block) for block in model.body]
    for block in blocks:
        block._modules = dict(block._modules)
    for first, second in swap:
        a, b = blocks[first], blocks[second]
        a.branch, b.branch = b.branch, a.branch
        if hasattr(a, "survival"):  # the scale that the branch was trained for moves with it
            a.survival, b.survival = b.survival, a.survival
    for index in delete:
        kept = (getattr(blocks[index], name, None) for name in ("shortcut", "after"))
        blocks[index] = nn.Sequential(*(part for part in kept if part is not None))
    return Network(model.stem, blocks, model.head).eval()


def path_gradients(
    model: Network, x: Tensor, y: Tensor, lengths: Sequence[int], *, samples: int = 8
) -> Tensor:
    """Lengths × samples: the norm of the gradient that one random path brings to the body's input.

    The forward pass uses the whole network, in evaluation mode. The backward pass takes the branch
    alone at so many random blocks, and the shortcut alone at the rest.
    """
    model = copy.deepcopy(model).eval().requires_grad_(False)
    blocks = [b for b in model.body if isinstance(b, Block) and b.shortcut is not None]
    if len(blocks) < len(model.body) or not all(0 <= k <= len(blocks) for k in lengths):
        raise OptionError(
            f"Paths need a shortcut in every block, and lengths of 0 to {len(blocks)}."
        )
    routes, x = [], model.stem(x)
    with torch.enable_grad():
        for block in blocks:
            assert block.shortcut is not None
            x = x.detach().requires_grad_()
            ways = block.shortcut(x), getattr(block, "survival", 1.0) * block.branch(x)
            merged = (ways[0] + ways[1]).detach().requires_grad_()
            after = merged if block.after is None else block.after(merged)
            routes.append((x, ways, merged, after))
            x = after
        (last,) = torch.autograd.grad(F.cross_entropy(model.head(x), y), x)

    def through(chosen: list[bool]) -> float:
        gradient, size = last, 1.0
        for (x, ways, merged, after), branch in zip(routes[::-1], chosen, strict=True):
            for output, source in ((after, merged), (ways[branch], x)):
                if output is not source:
                    (gradient,) = torch.autograd.grad(output, source, gradient, retain_graph=True)
                    # Kept at norm 1, since a long path's gradient would underflow.
                    norm = gradient.norm().item()
                    gradient, size = gradient / (norm or 1), size * norm
        return size * gradient.norm().item()

    draws = [[torch.randperm(len(blocks)) < k for _ in range(samples)] for k in lengths]
    sizes = [[through(chosen.tolist()) for chosen in row] for row in draws]
    return torch.tensor(sizes, dtype=torch.float64)
