"""When a trial pass fails because of the reader's merge, say so, and do not blame the data."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from torch import Tensor, nn

from skipnb.errors import OptionError
from skipnb.models.blocks import Block


@contextmanager
def watching_merges(model: nn.Module) -> Iterator[None]:
    suspicions: list[str] = []

    def entering(merge: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        branch, shortcut, x = map(_shape, inputs)
        suspicions.append(
            f"Your merge {type(merge).__name__} failed on a branch of shape {branch}, a shortcut "
            f"of {shortcut} and an x of {x}"
        )

    def leaving(merge: nn.Module, inputs: tuple[Tensor, ...], output: Any) -> None:
        suspicions.pop()
        if _shape(output) != _shape(inputs[0]):  # no fault, if the next layer expects it
            suspicions.append(
                f"Your merge {type(merge).__name__} returned {_shape(output)} for a branch of "
                f"shape {_shape(inputs[0])}, and the network then failed"
            )

    with ExitStack() as hooks:
        for merge in {part.merge for part in model.modules() if isinstance(part, Block)}:
            if not type(merge).__module__.startswith("skipnb."):
                hooks.enter_context(merge.register_forward_pre_hook(entering))
                hooks.enter_context(merge.register_forward_hook(leaving))
        try:
            yield
        except Exception as error:
            if not suspicions:
                raise
            raise OptionError(f"{suspicions[-1]}: {error.__cause__ or error}") from error


def _shape(value: Any) -> Any:
    return tuple(value.shape) if isinstance(value, Tensor) else value
