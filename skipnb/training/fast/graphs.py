"""Replay a training step as a CUDA graph: one launch in place of hundreds of small ones."""

import gc
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from skipnb.models.needs import needs_of


def capture(step: Callable[[], None], changed: Iterable[Tensor]) -> Callable[[], None]:
    """Record `step`, which must read and write fixed tensors, and return its replay.

    Capture needs a few real steps first, for cuDNN to choose its kernels. The `changed` tensors
    are put back afterwards, so those steps are no part of the training.
    """
    saved = [(tensor, tensor.detach().clone()) for tensor in changed]
    # Graphs captured on one stream share its workspace, so those that may run at once must not be.
    current = torch.cuda.current_stream()
    side = torch.cuda.Stream() if current == torch.cuda.default_stream() else current
    side.wait_stream(current)
    with torch.cuda.stream(side):
        for _ in range(3):
            step()
    current.wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    # A notebook's other threads may use the GPU meanwhile.
    with _no_collection(), torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
        step()
    with torch.no_grad():
        for tensor, before in saved:
            tensor.copy_(before)
    return graph.replay


@contextmanager
def _no_collection() -> Iterator[None]:
    """Destroying a finished run's graph during a capture would invalidate the capture."""
    enabled = gc.isenabled()
    gc.collect()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def can_capture(model: nn.Module) -> bool:
    """Recomputing activations saves and restores random state, which a capture forbids."""
    return not any(needs.dynamic or needs.saves_memory for needs in needs_of(model).values())
