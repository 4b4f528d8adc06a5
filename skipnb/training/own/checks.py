"""Fail now on what would otherwise fail an hour into a sweep."""

from contextlib import ExitStack
from typing import Any

import torch
from torch import nn

from skipnb.datasets import Images, Splits
from skipnb.errors import OptionError
from skipnb.models.needs import frozen_norms, needs_of
from skipnb.probes.measurements import MEASUREMENTS
from skipnb.tasks import epoch_size, examples_of, task_type
from skipnb.training.config import Config
from skipnb.training.fast.devices import cpu_threads, seeded
from skipnb.training.own.merges import watching_merges
from skipnb.training.recipe import Recipe


def check(config: Config) -> None:
    model, data = config.build(), examples_of(config.data)
    if any(map(nn.parameter.is_lazy, model.parameters())):
        raise OptionError("A Config cannot seed or store lazy layers. Give their input sizes.")
    for earlier in filter(None, (config.start, config.teacher)):
        check(earlier)
    if config.start:
        inherited(model, config.start.build())
    x, y = check_network(model, data, config.recipe)
    for name in MEASUREMENTS.keys() & config.measure:
        measurement, pair = MEASUREMENTS[name], f"{config.model} on {config.data.name}"
        if measurement.targets != task_type(data, model, config.recipe).targets:
            raise OptionError(f"The measurement {name!r} does not apply to {pair}.")
        with seeded(config.seed), cpu_threads(1):
            (measurement.trial or measurement.take)(model.eval(), x, y)


def check_network(model: nn.Module, data: Images | Splits, recipe: Recipe) -> tuple[Any, Any]:
    """What `train` and `fit` both check. Gives an example or two that the network takes."""
    if not any(weight.requires_grad for weight in model.parameters()):
        raise OptionError("This network has no parameter that can be trained.")
    if recipe.penalty and not any(needs.penalty for needs in needs_of(model).values()):
        raise OptionError("The recipe has a penalty, and no part of this network defines one.")
    recipe.length(epoch_size(data))
    with seeded(0), torch.no_grad(), watching_merges(model), ExitStack() as undo:
        frozen = frozen_norms(model)
        for part in model.modules():
            undo.callback(setattr, part, "training", part.training)
            is_norm = isinstance(part, nn.modules.batchnorm._BatchNorm)
            if is_norm and recipe.batch_size == 1 and part not in frozen:
                undo.enter_context(part.register_forward_pre_hook(_require_several_values))
        x, y = task_type(data, model, recipe).check(data, model.eval(), recipe)
    return x, y


def _require_several_values(_: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
    if inputs[0].shape[2:].numel() == 1:
        raise OptionError("With batch_size=1, a batch norm here sees one value. Use 2 or more.")


def inherited(model: nn.Module, source: nn.Module) -> dict[str, torch.Tensor]:
    shapes = {name: tensor.shape for name, tensor in model.state_dict().items()}
    shared = {n: t for n, t in source.state_dict().items() if shapes.get(n) == t.shape}
    if not shared:
        raise OptionError("No weight of the start run has a name and shape found here.")
    return shared
