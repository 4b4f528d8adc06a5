"""Checks for chapter 4."""

from collections.abc import Callable

import torch
from torch import nn

from skipnb.exercises.feedback import expect
from skipnb.models import imagenet_resnet
from skipnb.probes import count_macs


def bottleneck_macs(answer: Callable) -> str:
    for width, expansion, side in ((64, 4, 56), (10, 2, 7)):
        with torch.device("meta"):
            block = imagenet_resnet(50, width=width, expansion=expansion).body[1]
        wanted = count_macs(block, (1, width * expansion, side, side))
        mistakes = {
            "That counts the weights. Each is used once at every pixel.": wanted // side**2,
            "That counts a multiplication and its addition separately.": 2 * wanted,
        }
        expect(answer(width, expansion, side), wanted, f"At width {width}, the count", mistakes)
    return "it agrees with count_macs."


def field(answer: Callable) -> str:
    for layers in ([(3, 1), (3, 1)], [(7, 2), (3, 2), (3, 1)], [(1, 2), (3, 1), (5, 3)]):
        x = torch.ones(1, 1, 64, requires_grad=True)
        nn.Sequential(*(nn.AvgPool1d(*layer) for layer in layers))(x)[0, 0, 0].backward()
        assert x.grad is not None
        wanted = int(x.grad.nonzero()[:, 2].max()) + 1
        mistakes = {"Earlier strides spread a kernel out.": 1 + sum(k - 1 for k, _ in layers)}
        expect(answer(layers), wanted, f"For {layers}, the field", mistakes)
    return "it spans exactly the inputs that get a gradient."


def ensemble(answer: Callable) -> str:
    logits = 3 * torch.randn(3, 5, 4)
    mistakes = {
        "That averages the logits. Average the probabilities.": logits.mean(0).softmax(1),
        "The probabilities should sum to 1: take the mean.": logits.softmax(2).sum(0),
    }
    wanted = sum(member.exp() / member.exp().sum(1, keepdim=True) for member in logits) / 3
    expect(answer(logits), wanted, "The result", mistakes)
    return "these are the members' mean probabilities."


CHECKS = {check.__name__: check for check in (bottleneck_macs, field, ensemble)}
