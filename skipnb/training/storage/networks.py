"""A run's trained weights, kept with how its inputs were scaled."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from skipnb.datasets.images import Preparation, preparation
from skipnb.datasets.prediction import inputs_from_files
from skipnb.errors import OptionError, SkipnbError
from skipnb.tasks.classes import probabilities
from skipnb.training.config import Config
from skipnb.training.storage import tensor_files

Weights = bytes | Path | None


def pack(config: Config, model: nn.Module) -> bytes:
    notes = {"inputs": vars(preparation(config.data))} if config.data.has_labels else {}
    return tensor_files.pack(model.state_dict(), **notes)


def unpack(config: Config, weights: Weights) -> tuple[nn.Module, dict[str, Any]]:
    if weights is None:
        raise SkipnbError(f"{config.name} kept no weights: train with keep_weights=True.")
    model, (tensors, notes) = config.build(), tensor_files.unpack(weights)
    try:
        model.load_state_dict(tensors)
    except RuntimeError as error:
        source = weights if isinstance(weights, Path) else "The weights"
        raise SkipnbError(
            f"{source} does not fit {config.name} ({' '.join(str(error).split())[:200]}). Move it "
            "away, with its record, to train that run again."
        ) from error
    return model.eval(), notes


def predict(config: Config, weights: Weights, pictures: Iterable[Path | str]) -> Tensor:
    if not config.data.has_labels or config.recipe.imitate == "hints":
        raise OptionError(
            f"{config.name} does not classify pictures. For masks, use segmentation.predict."
        )
    paths = [pictures] if isinstance(pictures, str | os.PathLike) else list(pictures)
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise OptionError("predict takes a list of one or more paths of picture files.")
    model, notes = unpack(config, weights)
    # Older weights have no such note, so their data set is read again.
    how = Preparation(**notes["inputs"]) if "inputs" in notes else preparation(config.data)
    return probabilities(model, inputs_from_files(paths, config.data, how))
