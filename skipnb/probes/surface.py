"""A slice of the loss, along filter-normalised random directions (Li et al., 2018)."""

from collections.abc import Sequence
from itertools import product

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skipnb.probes.common import copy_of, loss_of, takes_arrays


@takes_arrays
@torch.no_grad()
def loss_surface(model: nn.Module, x: Tensor, y: Tensor, steps: Sequence[float]) -> Tensor:
    """The loss at θ + αd₁ + βd₂, for two random directions, in evaluation mode.

    Each filter of a direction has the norm of that filter's weights. Biases and batch norms stay.

    Args:
        model: Any `nn.Module`.
        x: A batch of inputs.
        y: Their labels.
        steps: The values that α and β take.

    Returns:
        (steps, steps): a row for each α, and a column for each β.
    """
    model = copy_of(model).eval()
    weights = [weight for weight in model.parameters() if weight.ndim > 1]
    planes = [(weight.clone(), _direction(weight), _direction(weight)) for weight in weights]
    losses = []
    for alpha, beta in product(steps, steps):
        for weight, (centre, first, second) in zip(weights, planes, strict=True):
            weight.copy_(centre + alpha * first + beta * second)
        losses.append(loss_of(model(x), y).item())
    return torch.tensor(losses).view(len(steps), -1)


def _direction(weight: Tensor) -> Tensor:
    filters = weight.flatten(1)
    random = F.normalize(torch.randn(filters.shape), dim=1).to(filters)
    return (random * filters.norm(dim=1, keepdim=True)).view(weight.shape)
