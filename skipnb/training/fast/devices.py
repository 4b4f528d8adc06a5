"""Choosing a device, and the precision to train in there."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import torch

from skipnb.errors import OptionError, require_choice
from skipnb.probes.precision import without_tf32

PRECISIONS = ("float32", "mixed", "bfloat16", "float16")


def pick_device(name: str | torch.device | None = None) -> torch.device:
    """CUDA if there is one, else the CPU; or the one named here or by SKIPNB_DEVICE.

    Apple's MPS is used only by name: it is untried, and some of our operations go wrong there.
    """
    name = name or os.environ.get("SKIPNB_DEVICE") or None
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if name in (None, "auto"):
        return torch.device("cuda" if present["cuda"] else "cpu")
    kind, _, index = str(name).partition(":")
    if kind not in ("cpu", "cuda", "mps") or (":" in str(name) and not index.isdecimal()):
        raise OptionError(f"Unknown device {name!r}. Choose from auto, cpu, cuda, cuda:N, mps.")
    if not present.get(kind, True):
        raise OptionError(
            f"PyTorch {torch.__version__} finds no {kind.upper()} GPU here. Use the device cpu, "
            "or install the PyTorch build and driver for your GPU."
        )
    if kind == "cuda" and index and int(index) >= (count := torch.cuda.device_count()):
        raise OptionError(f"There is no {name}: the CUDA GPUs here are 0 to {count - 1}.")
    return torch.device(kind, int(index)) if kind == "cuda" and index else torch.device(kind)


def training_dtype(device: torch.device, precision: str = "mixed") -> torch.dtype:
    """The type that `precision` names. "mixed" is the 16-bit type that the device has natively."""
    require_choice("precision", precision, PRECISIONS)
    if precision != "mixed":
        return getattr(torch, precision)
    if device.type == "cuda":  # bfloat16 came with Ampere, and float16 tensor cores with Volta
        generation, _ = torch.cuda.get_device_capability(device)
        older = torch.float16 if generation == 7 else torch.float32
        return torch.bfloat16 if generation >= 8 else older
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def image_layout(device: torch.device, model: torch.nn.Module) -> torch.memory_format:
    """Channels-last is faster with oneDNN and cuDNN. MPS supports it only in part."""
    unsafe = device.type == "cpu" and any(map(_overruns_in_channels_last, model.modules()))
    return torch.contiguous_format if unsafe or device.type == "mps" else torch.channels_last


def _overruns_in_channels_last(layer: torch.nn.Module) -> bool:
    """On an AVX2 processor, oneDNN corrupts memory in the backward pass of such a layer."""
    if not isinstance(layer, torch.nn.Conv2d):
        return False
    return layer.kernel_size == (1, 1) and max(layer.stride) > 1 and layer.in_channels < 8


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    processor = platform.processor() or platform.machine()
    with suppress(OSError, IndexError):
        details = Path("/proc/cpuinfo").read_text(encoding="utf-8")
        processor = details.split("model name")[1].splitlines()[0].strip(":\t ")
    return f"{processor} ({torch.backends.cpu.get_cpu_capability()})"


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed the CPU's generator and the device's for a while, then give the reader's state back."""
    gpu = device.type if device is not None and device.type in ("cuda", "mps") else None
    with torch.random.fork_rng([device] if gpu else [], device_type=gpu or "cuda"):
        torch.default_generator.manual_seed(seed)
        if gpu:
            with torch.cuda.device(device if gpu == "cuda" else -1):
                getattr(torch, gpu).manual_seed(seed)
        yield


@contextmanager
def cpu_threads(count: int | None) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count or before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def tuned(device: torch.device, dtype: torch.dtype) -> Iterator[None]:
    """Process-wide switches that pay during training, turned back afterwards."""
    # Vanishing gradients pass through the denormal range, where a CPU is many times slower.
    flushed = not torch.tensor(torch.finfo().tiny, device="cpu") / 2
    torch.ones(1 << 17, device="cpu")  # starts the other threads, which would inherit the switch
    torch.set_flush_denormal(True)
    benchmark, torch.backends.cudnn.benchmark = torch.backends.cudnn.benchmark, True
    precision = without_tf32() if dtype == torch.float32 else nullcontext()
    try:
        with precision, torch.cuda.device(device if device.type == "cuda" else -1):
            yield
    finally:
        torch.set_flush_denormal(flushed)
        torch.backends.cudnn.benchmark = benchmark
