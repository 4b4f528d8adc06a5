"""Streams of tokens: which positions are padding, and what the typical one does."""

import inspect
import math
from typing import Any

import torch
from torch import Tensor, nn

MASSIVE = 10.0  # times the median token's norm


def named_inputs(model: nn.Module, args: tuple, kwargs: dict[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(model.forward).parameters
    names = [*parameters, *(f"input {place}" for place in range(len(args)))]
    return dict(zip(names, args, strict=False)) | kwargs


def real_positions(inputs: dict[str, Any]) -> dict[int, Tensor]:
    """For the id of each input that is a batch of sequences, where it is not padding."""
    tensors = {name: t for name, t in inputs.items() if isinstance(t, Tensor) and t.ndim > 1}
    found: dict[int, Tensor] = {}
    for name, tensor in tensors.items():
        if name == "labels" or name.startswith("decoder_"):
            unlabelled = tensors["labels"] != -100 if "labels" in tensors else None
            mask = tensors.get("decoder_attention_mask", unlabelled if name == "labels" else None)
        else:
            mask = tensors.get("attention_mask")
        if mask is None or mask.shape != tensor.shape[:2]:
            is_text = tensor.ndim == 2 and tensor.dtype in (torch.int32, torch.int64)
            mask = torch.ones_like(tensor) if is_text else None
        if mask is not None and not name.endswith("mask"):
            found.setdefault(id(tensor), mask != 0)
    return found


def rows_of(tensor: Tensor, real: Tensor | None) -> Tensor | None:
    """Which rows of `tensor`, as (tokens, width), are real. None if the mask does not fit it."""
    if real is None:
        return None
    if tensor.ndim == 3 and tensor.shape[:2] in (real.shape, real.T.shape):
        return (real if tensor.shape[:2] == real.shape else real.T).flatten()
    flattened = tensor.ndim == 2 and real.shape[1] > 1 and len(tensor) == real.numel()
    return real.flatten() if flattened else None


def unpadded(tensor: Tensor, real: Tensor | None) -> Tensor:
    rows = rows_of(tensor, real)
    return tensor if rows is None else tensor.flatten(0, -2)[rows]


def norms(tensor: Tensor, rows: Tensor) -> Tensor:
    """In float64, since squares can leave float32's range long before the numbers do."""
    return torch.linalg.vector_norm(tensor.detach().flatten(0, -2)[rows].cpu().double(), dim=1)


def massive(lengths: Tensor) -> Tensor:
    """Of two tokens, torch's median is the smaller, so even then the larger can stand out."""
    return (lengths > MASSIVE * lengths.median()) & (lengths.median() > 0) & lengths.isfinite()


def median(values: Tensor) -> float | None:
    """Of those that are defined."""
    finite = values[values.isfinite()]
    return finite.quantile(0.5).item() if len(finite) else None


def typical_size(lengths: Tensor, width: int) -> float:
    """The median root mean square. One NaN is worth knowing of, so it is not passed over."""
    typical = lengths.quantile(0.5) if lengths.isfinite().all() else lengths.sum()
    return typical.item() / math.sqrt(width)
