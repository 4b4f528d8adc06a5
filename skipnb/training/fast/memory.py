"""Tell the C allocator whether speed or memory matters more. Does nothing outside glibc."""

import ctypes
import platform

from torch import nn

from skipnb.models.needs import needs_of

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def tune_allocator(model: nn.Module) -> None:
    """A step frees its activations, and the next would fault the same pages in again.

    So by default the process keeps up to 1 GiB that it is not using. But kept blocks fragment,
    which would undo activation checkpointing: for such a model, large ones go straight back.
    """
    if platform.libc_ver()[0] == "glibc":
        save_memory = any(needs.saves_memory for needs in needs_of(model).values())
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 1 << 20 if save_memory else 32 << 20)
        mallopt(_TRIM_THRESHOLD, 1 << 30)
