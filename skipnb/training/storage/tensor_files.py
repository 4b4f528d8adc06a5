"""Weights and checkpoints: safetensors with a version, never a pickle."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from skipnb.errors import SkipnbError

FORMAT = 1


def pack(tensors: Mapping[str, Tensor], **notes: Any) -> bytes:
    # Copies, since safetensors refuses tied weights.
    on_cpu = {name: t.detach().to("cpu", copy=True).contiguous() for name, t in tensors.items()}
    notes = {"format": FORMAT, **notes}
    return safetensors.torch.save(
        on_cpu, {"skipnb": json.dumps(notes | {"sum": _sum(on_cpu, notes)})}
    )


def unpack(source: bytes | Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    name = source if isinstance(source, Path) else "The weights"
    try:
        content = source.read_bytes() if isinstance(source, Path) else source
        tensors = safetensors.torch.load(content)
        # The library reads metadata from open files only. It is JSON, after 8 bytes of length.
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        notes = json.loads(header["__metadata__"]["skipnb"])
        # Files of the first release have no sum.
        if (
            (stated := notes.pop("sum", None))
            and notes["format"] == FORMAT
            and stated != _sum(tensors, notes)
        ):
            raise ValueError("it fails its checksum")
        version = notes.pop("format")
    except Exception as error:  # damage can make any part of the header anything
        raise SkipnbError(
            f"{name} cannot be read ({error}). Move it away, with its record if it has one, "
            "to train that run again."
        ) from error
    if version != FORMAT:
        raise SkipnbError(
            f"{name} has format {version!r}; this skipnb reads format {FORMAT}. "
            "Upgrade skipnb to open it."
        )
    return tensors, notes


def _sum(tensors: Mapping[str, Tensor], notes: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(notes).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()
