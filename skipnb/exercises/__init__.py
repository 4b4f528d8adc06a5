"""Checks for the coding exercises, one file a chapter."""

from collections.abc import Callable
from dataclasses import dataclass

from skipnb.errors import require_choice
from skipnb.exercises import (
    algebra,
    audit,
    bottlenecks,
    degradation,
    densenet,
    depth,
    gates,
    highway,
    paths,
    scale,
    sequences,
    stream,
    tour,
    transfer,
    unet,
)
from skipnb.exercises.feedback import NotAttempted, Wrong
from skipnb.training.fast.devices import seeded

_CHAPTERS = (
    tour,
    degradation,
    highway,
    algebra,
    bottlenecks,
    densenet,
    unet,
    scale,
    paths,
    depth,
    gates,
    sequences,
    transfer,
    audit,
    stream,
)
CHECKS: dict[str, Callable] = {n: c for chapter in _CHAPTERS for n, c in chapter.CHECKS.items()}


@dataclass(frozen=True)
class Result:
    status: str  # "correct", "not yet" or "not attempted"
    message: str

    def __repr__(self) -> str:
        return f"{self.status}: {self.message}"


def check(answer: Callable) -> Result:
    """Check your answer to a coding exercise.

    Args:
        answer: The function that the exercise asks for. Its name says which exercise it is.

    Returns:
        A result with a `message` and a `status`: "correct", "not yet" or "not attempted". An error
        in your function is reported there, not raised.
    """
    name = getattr(answer, "__name__", repr(answer))
    require_choice("exercise", name, CHECKS)

    def attempted(*arguments: object) -> object:
        result = answer(*arguments)
        if result is None or result is ...:
            raise NotAttempted
        return result

    try:
        with seeded(0):
            return Result("correct", CHECKS[name](attempted))
    except (NotAttempted, NotImplementedError):
        return Result("not attempted", f"{name} returns nothing yet.")
    except Wrong as wrong:
        return Result("not yet", str(wrong))
    except Exception as error:
        return Result("not yet", f"{name} raised {type(error).__name__}: {error}")


__all__ = ["check"]
