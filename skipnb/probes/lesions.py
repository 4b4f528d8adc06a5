"""Deleting and exchanging the blocks of a trained network (Veit et al., 2016)."""

import copy
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from skipnb.errors import OptionError
from skipnb.models import Add, Block, Gate, Network
from skipnb.models.stochastic import ScaledAdd
from skipnb.probes.common import copy_of, has_shortcut, require_network, takes_arrays


@takes_arrays
@torch.no_grad()
def movable_blocks(model: Network, x: Tensor) -> list[list[int]]:
    """The layers of the body whose output has their input's shape, so that they can be swapped.

    Args:
        model: Any `Network`.
        x: A batch of inputs. Only the first is used.

    Returns:
        Places in `model.body`, counted from 0, in groups of one shape.
    """
    require_network(model, "movable_blocks")
    groups: dict[torch.Size, list[int]] = {}
    model = copy_of(model).eval()
    x = model.stem(x[:1])
    for index, block in enumerate(model.body):
        before, x = x.shape, block(x)
        if x.shape == before:
            groups.setdefault(before, []).append(index)
    return list(groups.values())


def lesioned(
    model: Network, *, delete: Iterable[int] = (), swap: Iterable[tuple[int, int]] = ()
) -> Network:
    """A trained network with some branches deleted and some exchanged (Veit et al., 2016).

    Args:
        model: Any `Network`, in evaluation mode.
        delete: Places in `model.body`, counted from 0. A block is left with its shortcut and what
            follows its merge; for a gate, that is T = 0 and C = 1. Where the merge changes the
            shortcut's shape, as a concatenation does, it stays and the branch gives zeros. A
            sequence of blocks, such as a DenseNet's, loses every branch. A plain block's branch,
            or any other layer, becomes the identity, so it must keep its input's shape.
        swap: Pairs of places, each from one group of `movable_blocks`, exchanged before anything
            is deleted. Two blocks exchange their branches and, if both have shortcuts, their
            merges with any weights in them. Shortcuts and what follows a merge stay where they
            are. If either is not a `Block`, the two change places whole.

    Returns:
        A `Network` in evaluation mode. It shares its weights and batch statistics with `model`, so
        copy it before training it. If its shapes no longer fit, calling it raises `OptionError`.
    """
    require_network(model, "lesioned")
    if model.training:
        raise OptionError("Lesions are made in a trained network: call model.eval() first.")
    delete, swap = list(delete), list(swap)
    for index in [*delete, *(index for pair in swap for index in pair)]:
        if not 0 <= index < len(model.body):
            raise OptionError(f"The blocks are 0 to {len(model.body) - 1}; there is no {index}.")
    # Shallow copies: the weights are shared, so a lesion is quick to build.
    layers = [copy.copy(layer) for layer in model.body]
    for layer in layers:
        layer._modules = dict(layer._modules)
    for first, second in swap:
        a, b = layers[first], layers[second]
        if isinstance(a, Block) and isinstance(b, Block):
            a.branch, b.branch = b.branch, a.branch
            if has_shortcut(a) and has_shortcut(b):
                a.merge, b.merge = b.merge, a.merge
        else:
            layers[first], layers[second] = b, a
    for index in set(delete):
        layers[index] = _deleted(layers[index])
    return _Lesioned(model.stem, layers, model.head).eval()


def _deleted(layer: nn.Module) -> nn.Module:
    if isinstance(layer, nn.Sequential) and all(isinstance(part, Block) for part in layer):
        return nn.Sequential(*map(_deleted, layer))
    if not isinstance(layer, Block):
        return nn.Identity()
    if layer.shortcut is None or type(layer.merge) in (Add, ScaledAdd, Gate):
        # These are known to keep the shape, so the branch need not run.
        return nn.Sequential(*(part for part in (layer.shortcut, layer.after) if part is not None))
    return Block(layer.branch, layer.shortcut, _WithoutBranch(layer.merge), after=layer.after)


class _WithoutBranch(nn.Module):
    def __init__(self, merge: nn.Module) -> None:
        super().__init__()
        self.merge = merge

    def forward(self, branch: Tensor, shortcut: Tensor, x: Tensor) -> Tensor:
        merged = self.merge(torch.zeros_like(branch), shortcut, x)
        return shortcut if merged.shape == shortcut.shape else merged


class _Lesioned(Network):
    """Whether a lesion fits cannot be known until there is an input."""

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        try:
            return self.head(self.body(x))
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            raise OptionError(
                "A lesion needs shapes that still fit: swap only within a group of movable_blocks, "
                f"and delete only those layers or blocks with shortcuts. PyTorch says: {error}"
            ) from error
