"""A check sees only the numbers that an answer gives, so the two may be in different processes."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from skipnb.exercises.feedback import Answer, NotAttempted, Wrong
from skipnb.training.fast.devices import seeded

ROUNDS = 12  # of new inputs
_MOST_NUMBERS = 100_000
Look = Callable[[Any], Any] | None  # turns a result that is a network into numbers
Call = Callable[[Sequence[Any], Look], dict[str, Any]]


@dataclass(frozen=True)
class Result:
    status: str  # "correct", "not yet" or "not attempted"
    message: str

    def __bool__(self) -> bool:
        return self.status == "correct"

    def __repr__(self) -> str:
        return f"{self.status}: {self.message}"


def outcome(function: Callable, arguments: Sequence[Any], look: Look) -> dict[str, Any]:
    """Fit for JSON: the "numbers", or an "error", or nothing if there is no answer yet."""
    try:
        result = function(*copy.deepcopy(arguments))  # which it may change in place
        if result is None or result is ...:
            return {}
        return {"numbers": _numbers(look(result) if look else result)}
    except NotImplementedError:
        return {}
    except Wrong as wrong:
        return {"error": str(wrong)}
    except (Exception, SystemExit) as error:
        return {"error": f"Your function raised {type(error).__name__}: {error}"}


def judged(check: Callable[[Answer], str], call: Call, seed: int) -> Result:
    def answer(*arguments: Any, look: Look = None) -> Tensor:
        found = call(arguments, look)
        if "error" in found:
            raise Wrong(found["error"])
        if "numbers" not in found:
            raise NotAttempted
        return torch.tensor(found["numbers"], dtype=torch.float64)

    try:
        for draw in range(ROUNDS):
            with seeded(seed * ROUNDS + draw):
                message = check(answer)
    except NotAttempted:
        return Result("not attempted", f"{check.__name__} returns nothing yet.")
    except Wrong as wrong:
        return Result("not yet", str(wrong))
    except (ArithmeticError, ValueError, TypeError) as error:
        return Result("not yet", f"Your answer cannot be right: {error}.")
    return Result("correct", message)


def _numbers(value: Any) -> Any:
    if isinstance(value, Tensor | np.ndarray | np.generic):
        if np.prod(value.shape) > _MOST_NUMBERS:
            raise Wrong(f"Your answer has shape {tuple(value.shape)}, which is far too large.")
        return _numbers(value.tolist())
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [*map(_numbers, value)]
    if isinstance(value, str | complex) or not hasattr(value, "__float__"):
        raise Wrong(f"Return real numbers, not a {type(value).__name__}.")
    return float(value)
