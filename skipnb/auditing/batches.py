"""Batches as readers have them: a dictionary, a tensor, or a tuple of inputs and then labels."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from skipnb.errors import OptionError


@dataclass(frozen=True)
class Batch:
    args: tuple
    kwargs: dict[str, Any]
    whole: Any = None  # as the reader gave it, labels included


def read_batches(model: nn.Module, batches: Iterable[Any]) -> list[Batch]:
    if isinstance(batches, Mapping | Tensor | str) or not isinstance(batches, Iterable):
        kind = type(batches).__name__
        raise OptionError(f"batches must be a list or a DataLoader, not a {kind}. Try [batch].")
    if not (found := [_split(model, batch) for batch in batches]):
        raise OptionError("There are no batches to run.")
    return found


def _split(model: nn.Module, batch: Any) -> Batch:
    """What `forward` has no place for is taken to be a label."""
    parameters = inspect.signature(model.forward).parameters
    if isinstance(batch, Mapping):
        takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        if not (inputs := {k: v for k, v in batch.items() if takes_any or k in parameters}):
            raise OptionError(f"The model takes {[*parameters]}, and a batch has {[*batch]}.")
        return Batch((), inputs, batch)
    if isinstance(batch, tuple | list):
        return Batch(tuple(batch[: max(1, _required(model.forward))]), {}, batch)
    if isinstance(batch, str):
        raise OptionError('A batch is text. Tokenise it: tokenizer(text, return_tensors="pt").')
    return Batch((batch,), {}, batch)


def _required(function: Callable) -> int:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # a built-in, such as torch.mean
        return 1
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)


def score(function: Callable, output: Any, batch: Batch) -> float:
    """A reader's metric or loss, which gets the batch too if it has a second argument."""
    with torch.no_grad():
        value = function(output, batch.whole) if _required(function) > 1 else function(output)
    try:
        return float(value.detach() if isinstance(value, Tensor) else value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise OptionError(f"A metric or loss must give one number, not {value!r:.60}.") from error
