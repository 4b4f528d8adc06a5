"""How a check draws its inputs, and says what is wrong."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

# Calls the reader's function, and gives its result as float64. See `attempts.outcome`.
Answer = Callable[..., Tensor]


class NotAttempted(Exception):
    pass


class Wrong(Exception):
    pass


def whole(low: int, high: int) -> int:
    return int(torch.randint(low, high + 1, ()))


def real(low: float, high: float) -> float:
    """Short enough to type in again."""
    return round(low + (high - low) * torch.rand(()).item(), 3)


def agree(answer: Answer, wanted: Any, mistakes: Mapping[str, Any], **arguments: Any) -> None:
    given = ", ".join(f"{name}={value}" for name, value in arguments.items())
    expect(answer(*arguments.values()), wanted, f"For {given}, your answer", mistakes)


def expect(got: Any, wanted: Any, what: str, mistakes: Mapping[str, Any] | None = None) -> None:
    """`mistakes` maps a hint to the value that a common mistake gives. A count must be exact."""
    tolerance = 1e-7 if isinstance(wanted, int) else 1e-3
    got, wanted = _tensor(got), _tensor(wanted)
    if got.shape != wanted.shape:
        raise Wrong(f"{what} has shape {tuple(got.shape)}, and should have {tuple(wanted.shape)}.")
    if _close(got, wanted, tolerance):
        return
    for hint, value in (mistakes or {}).items():
        if _close(got, _tensor(value), tolerance):
            raise Wrong(hint)
    if got.numel() == 1:
        raise Wrong(f"{what} is {got.item():.7g}, and should be {wanted.item():.7g}.")
    if not got.isfinite().all():
        raise Wrong(f"{what} holds NaN or infinity.")
    raise Wrong(f"{what} is off by up to {(got - wanted).abs().max():.3g}.")


def number(got: Tensor) -> float:
    if got.numel() != 1:
        raise Wrong(f"Return one number, not {got.numel()}.")
    return got.item()


def _tensor(value: Any) -> Tensor:
    return torch.as_tensor(value, dtype=torch.float64).detach()


def _close(a: Tensor, b: Tensor, tolerance: float) -> bool:
    """Rounding is judged against the largest entry, so that 0 does not pass for a small answer."""
    floor = 0.02 * tolerance * b.abs().max().item() or 1e-6
    return a.shape == b.shape and torch.allclose(a, b, rtol=tolerance, atol=floor)
