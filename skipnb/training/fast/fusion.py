"""Compile each block, so that its normalisation, ReLU and addition pass over memory together."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from skipnb.models import Block

FUSE_FROM_STEPS = 30_000  # a shorter run would end before compiling had paid for itself


@contextmanager
def fused(model: nn.Module) -> Iterator[None]:
    """Only for a while: a CUDA graph keeps the kernels, and the model stays an ordinary one.

    Blocks of one shape share their code, so a deep network compiles as soon as a shallow one.
    """
    blocks = [part for part in model.modules() if isinstance(part, Block)]
    for block in blocks:
        vars(block)["forward"] = torch.compile(block.forward, dynamic=False)
    try:
        # Without Triton or a C compiler, or past so many shapes, a block runs as it is.
        with torch._dynamo.config.patch(suppress_errors=True, recompile_limit=32):
            yield
    finally:
        for block in blocks:
            del block.forward
