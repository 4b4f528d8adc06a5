"""The whole loop, as plainly as it can be written. Tests hold every faster path to its results."""

import math

import torch
from torch import nn

from skipnb.tasks.task import Task
from skipnb.training.recipe import Recipe


def reference_loop(model: nn.Module, task: Task, recipe: Recipe, seed: int) -> list[float]:
    """Train `model` in place, on the CPU. Gives the test loss after each epoch."""
    weights, decay = model.parameters(), recipe.weight_decay
    optimiser = (
        torch.optim.AdamW(weights, betas=(recipe.momentum, 0.999), weight_decay=decay)
        if recipe.optimiser == "adamw"
        else torch.optim.SGD(weights, 0, recipe.momentum, 0, decay, recipe.nesterov)
    )
    per_epoch, steps = recipe.length(task.examples)
    losses = []
    for epoch in range(math.ceil(steps / per_epoch)):
        order, noise_seed = recipe.randomness(seed, epoch)
        torch.manual_seed(noise_seed)  # for dropout
        model.train()
        remaining = range(epoch * per_epoch, steps)
        for step, choices in zip(remaining, task.plan(recipe.batch_size, order), strict=False):
            x, y = task.batch(choices)
            optimiser.zero_grad()
            task.score(model(x), y)["loss"].backward()
            if recipe.clip:
                nn.utils.clip_grad_norm_(model.parameters(), recipe.clip)
            optimiser.param_groups[0]["lr"] = recipe.rate(step, steps)
            optimiser.step()
        model.eval()
        losses.append(task.evaluate(model, "test")["loss"].item())
    return losses
