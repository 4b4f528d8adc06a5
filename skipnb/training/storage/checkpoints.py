"""An unfinished run on disk: the trainer's tensors, and notes on the progress so far."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from torch import Tensor

from skipnb.errors import SkipnbError
from skipnb.files import write_atomically
from skipnb.training.storage import tensor_files

PROGRESS = ("epoch", "seconds", "curves", "measured")


def save(path: Path, state: Mapping[str, Tensor], **notes: Any) -> None:
    write_atomically(path, tensor_files.pack(state, **notes))


def restore(path: Path, state: Mapping[str, Tensor]) -> dict[str, Any]:
    """Copy the tensors into `state`, and give the notes."""
    tensors, notes = tensor_files.unpack(path)
    try:
        for name, tensor in state.items():
            # A checkpoint from another device may lack the loss scale, and nothing else.
            if name in tensors or not name.startswith("scaler."):
                tensor.copy_(tensors[name].view(tensor.shape))  # or a wrong one might broadcast
        progress = {name: notes[name] for name in PROGRESS}
    except (KeyError, RuntimeError) as error:
        raise SkipnbError(
            f"{path} does not fit its run ({error}). Move it away to train that run again."
        ) from error
    return progress | {"environments": notes.get("environments", [])}
