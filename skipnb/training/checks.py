"""Whether a configuration's network, data and measurements fit together."""

from typing import Any

import torch

from skipnb.datasets.images import load_shared
from skipnb.datasets.microscopy import load_shared_splits
from skipnb.errors import OptionError
from skipnb.models import Network
from skipnb.models.segmenter import Segmenter
from skipnb.models.transfer import Detector
from skipnb.training import penalties
from skipnb.training.config import Config, seeded
from skipnb.training.fast.devices import cpu_threads
from skipnb.probes.measurements import MEASUREMENTS
from skipnb.tasks.masks import checked


def check(config: Config) -> None:
    """Fail now on what would otherwise fail an hour into a sweep."""
    model = config.build().eval()
    for earlier in filter(None, (config.start, config.teacher)):
        check(earlier)
    if config.start:
        inherited(model, config.start.build())
    if config.recipe.penalty:
        penalties.penalised_parts(model)
    x, y = _check_masks(config, model) if config.data.has_masks else _check_labels(config, model)
    for name in MEASUREMENTS.keys() & config.measure:
        own = "boxes" if isinstance(model, Detector) else "masks"
        if (name != own) if config.data.has_masks else (name in ("masks", "boxes")):
            raise OptionError(
                f"The measurement {name!r} does not apply to {config.model} on {config.data.name}."
            )
        with seeded(config.seed), cpu_threads(1):
            (MEASUREMENTS[name].trial or MEASUREMENTS[name].take)(model, x, y)


def _check_masks(config: Config, model: Network) -> tuple[Any, Any]:
    data = load_shared_splits(config.data)
    if isinstance(model, Detector):
        if config.setting("in_channels") != data.train.channels:
            raise OptionError(f"These images need in_channels={data.train.channels}.")
        return data.train.images[:1], data.train.masks[:1]
    checked(model, data)
    return [data.train.images[0][:, :8, :8]], [data.train.masks[0][:8, :8]]


def _check_labels(config: Config, model: Network) -> tuple[Any, Any]:
    if isinstance(model, Segmenter | Detector):
        raise OptionError(f"{config.model} labels pixels, and {config.data.name} has no masks.")
    images = load_shared(config.data)
    example = images.train_x[:2]
    try:
        with torch.no_grad():
            outputs = model(example).shape[-1]
    except (IndexError, RuntimeError, ValueError) as error:
        raise OptionError(
            f"{config.model} cannot take {config.data.name} inputs of shape "
            f"{tuple(example.shape[1:])}: {error}. Fully connected networks need "
            "Data(flat=True) at full size; convolutional ones need the right in_channels; "
            "language models need text, and a vocabulary of len(alphabet())."
        ) from error
    if outputs < (classes := int(images.train_y.max()) + 1):
        raise OptionError(f"{config.data.name} has {classes} classes; num_classes is {outputs}.")
    return example, images.train_y[:2]


def inherited(model: Network, source: Network) -> dict[str, torch.Tensor]:
    shapes = {name: tensor.shape for name, tensor in model.state_dict().items()}
    shared = {n: t for n, t in source.state_dict().items() if shapes.get(n) == t.shape}
    if not shared:
        raise OptionError("No weight of the start run has a name and shape found here.")
    return shared
