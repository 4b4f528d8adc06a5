"""Optimisers whose rate and state are tensors that never move, as a CUDA graph needs."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from skipnb.models.needs import Needs, needs_of
from skipnb.training.fast.stacks import StackedSGD
from skipnb.training.recipe import Recipe


def make_optimiser(
    model: nn.Module, recipes: Sequence[Recipe], rate: Tensor
) -> torch.optim.Optimizer:
    """`rate` has an entry for each recipe. A module's `rate_factor` scales it for that module."""
    recipe, needs = recipes[0], needs_of(model)
    by_factor: dict[float, dict[Tensor, None]] = {}
    for part in model.modules():
        for weight in part.parameters(recurse=False):
            by_factor.setdefault(needs.get(part, Needs()).rate_factor, {})[weight] = None
    groups = [{"params": list(weights), "factor": factor} for factor, weights in by_factor.items()]

    optimiser: torch.optim.Optimizer
    if len(recipes) > 1:
        optimiser = StackedSGD(model.parameters(), recipes, rate)
    elif recipe.optimiser == "sgd":
        optimiser = torch.optim.SGD(
            groups,
            momentum=recipe.momentum,
            nesterov=recipe.nesterov,
            weight_decay=recipe.weight_decay,
            fused=True,
        )
    else:
        optimiser = torch.optim.AdamW(
            groups,
            betas=(recipe.momentum, 0.999),
            weight_decay=recipe.weight_decay,
            fused=True,
            capturable=rate.is_cuda,
        )
    for group in optimiser.param_groups if len(recipes) == 1 else []:
        group["lr"] = rate[0] if group["factor"] == 1 else rate[0].clone()
    for weight in model.parameters():
        state = optimiser.state[weight]
        if recipe.optimiser == "sgd":
            state["momentum_buffer"] = torch.zeros_like(weight)
        else:
            state |= {name: torch.zeros_like(weight) for name in ("exp_avg", "exp_avg_sq")}
            state["step"] = torch.zeros((), device=weight.device)
    return optimiser


def follow_rate(optimiser: torch.optim.Optimizer, rate: Tensor) -> None:
    for group in optimiser.param_groups:
        if group.get("factor", 1) != 1:
            torch.mul(rate[0], group["factor"], out=group["lr"])


def optimiser_state(optimiser: torch.optim.Optimizer, model: nn.Module) -> dict[str, Tensor]:
    return {
        f"{kind.removesuffix('_buffer')}.{name}": tensor
        for name, weight in model.named_parameters()
        for kind, tensor in optimiser.state[weight].items()
    }
