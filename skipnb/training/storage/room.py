"""How much disk a run's results will need, known before it is trained."""

import torch
from torch import nn

from skipnb.datasets import Images
from skipnb.probes.measurements import MEASUREMENTS
from skipnb.tasks import examples_of
from skipnb.tasks.task import logits_of
from skipnb.training.config import Config
from skipnb.training.storage import networks

_FIXED = 1 << 16  # bytes: the configuration, the environment, and measurements of a fixed size
_A_NUMBER = 14  # as in "-1.23456e-07, "


def room_for(config: Config, epochs: int, *, weights: bool) -> int:
    model = config.build() if weights or config.measure else nn.Identity()
    layers, numbers = sum(bool(part._parameters) for part in model.modules()), 8 * epochs
    for measurement in (MEASUREMENTS[name] for name in config.measure if name in MEASUREMENTS):
        count = layers * (layers if measurement.lists == "connections" else 4)
        if measurement.lists == "answers" and isinstance(data := examples_of(config.data), Images):
            with torch.no_grad():
                classes = logits_of(model.eval()(data.test_x[:1])).numel()
            count = min(measurement.examples, len(data.test_y)) * (classes + 1)
        numbers += count * (epochs + 1 if measurement.every_epoch else 1)
    # Kept weights may have a second record beside them.
    return (_FIXED + _A_NUMBER * numbers) * (1 + weights) + (
        weights and len(networks.pack(config, model))
    )
