"""Terms that a network's own parts add to the loss, weighted by the recipe's `penalty`."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from torch import Tensor, nn

from skipnb.errors import OptionError


def penalised_parts(model: nn.Module) -> list[nn.Module]:
    """Those with a method `penalty(input, targets)`."""
    parts = [part for part in model.modules() if callable(getattr(part, "penalty", None))]
    if not parts:
        raise OptionError("The recipe has a penalty, and no part of this network defines one.")
    return parts


@contextmanager
def collected(parts: Sequence[nn.Module], targets: Tensor) -> Iterator[list[Tensor]]:
    """A list that gains each part's penalty as a forward pass reaches it."""
    penalties: list[Tensor] = []

    def collect(part: Any, inputs: tuple[Tensor, ...]) -> None:
        penalties.append(part.penalty(inputs[0], targets))

    with ExitStack() as hooks:
        for part in parts:
            hooks.enter_context(part.register_forward_pre_hook(collect))
        yield penalties
