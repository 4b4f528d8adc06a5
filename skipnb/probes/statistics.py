"""Batch normalisation's statistics, taken again for a network or for inputs that have changed."""

import torch
from torch import Tensor, nn

from skipnb.probes.common import copy_of


@torch.no_grad()
def with_fresh_statistics(model: nn.Module, x: Tensor) -> nn.Module:
    """A copy in evaluation mode, whose running means and variances are those of the batch `x`."""
    model = copy_of(model).eval()
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            layer.train().momentum = 1.0
    model(x)
    return model.eval()
