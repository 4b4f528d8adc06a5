"""The memory that a training step needs, counted tensor by tensor."""

import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from skipnb.errors import OptionError
from skipnb.probes.common import copy_of, takes_arrays
from skipnb.tasks.task import logits_of


@takes_arrays
def peak_memory(model: nn.Module, x: Tensor) -> int:
    """The most bytes that the tensors of one forward and backward pass hold at any moment.

    Not counted: the weights and the input, and the scratch space inside a single operation.

    Args:
        model: Any `nn.Module`.
        x: A batch of inputs.

    Returns:
        The number of bytes.
    """
    model = copy_of(model).train()
    model.zero_grad()
    with torch.enable_grad(), _Ledger() as ledger:
        _total(logits_of(model(x))).backward()
    return ledger.peak


def _total(output: object) -> Tensor:
    if not isinstance(output, Tensor) or not output.requires_grad:
        raise OptionError("peak_memory needs a model with weights to train, that gives one tensor.")
    return output.sum()


class _Ledger(TorchDispatchMode):
    """Sees the result of every operation, and is told when its storage is freed."""

    def __init__(self) -> None:
        super().__init__()
        self.held = self.peak = 0

    def __torch_dispatch__(
        self, operation: Callable, types: Any, args: tuple = (), kwargs: Any = None
    ) -> Any:
        result = operation(*args, **kwargs or {})
        given = _storages((args, kwargs))  # a view, or a change in place, takes no new memory
        for key, storage in _storages(result).items():
            if key not in given:
                self._add(storage.nbytes())
                weakref.finalize(storage, self._add, -storage.nbytes())
        return result

    def _add(self, size: int) -> None:
        self.held += size
        self.peak = max(self.peak, self.held)


def _storages(values: Any) -> dict[int, torch.UntypedStorage]:
    storages = (v.untyped_storage() for v in tree_leaves(values) if isinstance(v, Tensor))
    return {id(storage): storage for storage in storages}
