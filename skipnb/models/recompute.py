"""Activation checkpointing: memory of order √depth, for one more forward pass."""

import math
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint


def run_in_segments(layers: nn.Sequential, x: Tensor) -> Tensor:
    every = list(layers)
    length = max(1, math.isqrt(len(every)))
    for start in range(0, len(every), length):
        x = recomputed(nn.Sequential(*every[start : start + length]), x)
    return x


def recomputed(segment: nn.Module, *inputs: Tensor) -> Tensor:
    """`segment(*inputs)`, keeping only the inputs for the backward pass."""
    return checkpoint(segment, *inputs, use_reentrant=False, context_fn=partial(_passes, segment))


def _passes(segment: nn.Module) -> tuple[AbstractContextManager, AbstractContextManager]:
    return nullcontext(), _CopiedBuffers(segment)


class _CopiedBuffers(AbstractContextManager):
    """Give the second pass copies, or batch normalisation would count each batch twice.

    It is a class because every backward pass through a retained graph enters it again.
    """

    def __init__(self, segment: nn.Module) -> None:
        self.segment = segment

    def __enter__(self) -> None:
        self.originals = [
            (module, name, buffer)
            for module in self.segment.modules()
            for name, buffer in module.named_buffers(recurse=False)
        ]
        for module, name, buffer in self.originals:
            setattr(module, name, buffer.clone())

    def __exit__(self, *_: object) -> None:
        for module, name, buffer in self.originals:
            setattr(module, name, buffer)
