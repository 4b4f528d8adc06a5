"""How a part of a network asks the trainer for something."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What a module wants of the trainer. To ask, give it a method `needs()` that returns this.

    Args:
        rate_factor: Multiplies the learning rate of the module's own parameters.
        penalty: Maps the module's input and the batch's targets to a number. Training adds it to
            the loss, weighted by the recipe's `penalty`.
        dynamic: Its steps do not all run the same operations, so a GPU cannot replay them.
        saves_memory: It recomputes activations, so freed memory should go back to the system.
    """

    rate_factor: float = 1.0
    penalty: Callable[[Tensor, Tensor], Tensor] | None = None
    dynamic: bool = False
    saves_memory: bool = False


def needs_of(model: nn.Module) -> dict[nn.Module, Needs]:
    """The modules of a network that ask for something, with what they ask."""
    parts: list[Any] = list(model.modules())
    return {part: part.needs() for part in parts if hasattr(type(part), "needs")}


def frozen_norms(model: nn.Module) -> list[nn.Module]:
    """Batch norms in evaluation mode, with their parameters frozen: training leaves them so."""
    norms = (part for part in model.modules() if isinstance(part, nn.modules.batchnorm._BatchNorm))
    return [n for n in norms if n.affine and not (n.training or n.weight.requires_grad)]
