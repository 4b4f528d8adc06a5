"""Weights and checkpoints: safetensors with a version, never a pickle."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from skipnb.errors import SkipnbError

FORMAT = 1


def pack(tensors: Mapping[str, Tensor], **notes: Any) -> bytes:
    # Copies, since safetensors refuses tied weights.
    on_cpu = {name: t.detach().to("cpu", copy=True).contiguous() for name, t in tensors.items()}
    return safetensors.torch.save(on_cpu, {"skipnb": json.dumps({"format": FORMAT, **notes})})


def unpack(source: bytes | Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    name = source if isinstance(source, Path) else "The weights"
    try:
        content = source.read_bytes() if isinstance(source, Path) else source
        tensors = safetensors.torch.load(content)
        # The library reads metadata from open files only. It is JSON, after 8 bytes of length.
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        notes = json.loads(header["__metadata__"]["skipnb"])
        version = notes.pop("format")
    except (OSError, ValueError, KeyError, safetensors.SafetensorError) as error:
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
