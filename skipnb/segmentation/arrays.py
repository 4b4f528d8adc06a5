"""Images, masks and boxes may come as tensors or as NumPy arrays."""

import numpy as np
import torch
from torch import Tensor

from skipnb.datasets.masks import UNLABELLED
from skipnb.errors import OptionError

Array = Tensor | np.ndarray
IMAGE, MASK = ("channels", "height", "width"), ("height", "width")


def as_array(name: str, value: Array, axes: tuple[str | int, ...] | None = None) -> np.ndarray:
    """The argument `name` in NumPy, uncopied where possible. A number in `axes` fixes a length."""
    _require(name, value, axes)
    if isinstance(value, Tensor):
        value = value.detach().cpu()
        return (value.float() if value.dtype == torch.bfloat16 else value).numpy()
    return np.asarray(value)


def as_masks(predicted: Array, true: Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Both, with background where the truth is unlabelled; and which pixels are labelled."""
    guess, truth = as_array("predicted", predicted), as_array("true", true)
    if guess.shape != truth.shape or guess.ndim != 2:
        raise OptionError(f"Give two masks of height × width, not {guess.shape} and {truth.shape}.")
    labelled = truth != UNLABELLED
    return guess * labelled, truth * labelled, labelled


def as_floats(name: str, value: Array, axes: tuple[str | int, ...] | None = None) -> Tensor:
    """The argument `name` as a floating-point tensor, since unsigned differences wrap round."""
    _require(name, value, axes)
    if isinstance(value, Tensor):
        return value if value.is_floating_point() else value.float()
    # A copy: torch takes no flipped, read-only or big-endian array.
    double = value.dtype.kind == "f" and value.dtype.itemsize > 4
    return torch.from_numpy(np.array(value, np.float64 if double else np.float32, order="C"))


def _require(name: str, value: object, axes: tuple[str | int, ...] | None) -> None:
    if not isinstance(value, Tensor | np.ndarray):
        raise OptionError(f"{name} must be a tensor or a NumPy array, not {type(value).__name__}.")
    if value.is_complex() if isinstance(value, Tensor) else value.dtype.kind not in "biuf":
        raise OptionError(f"{name} must hold real numbers, not {value.dtype}.")
    if axes is None:
        return
    shape = tuple(value.shape)
    wrong = len(shape) != len(axes) or any(
        isinstance(axis, int) and axis != length for axis, length in zip(axes, shape, strict=True)
    )
    if wrong:
        raise OptionError(f"{name} must be {' × '.join(map(str, axes))}, not {shape}.")
    if axes[-2:] == MASK and 0 in shape:
        raise OptionError(f"{name} has no pixels: it is {shape}.")
