"""Checks for chapter 4."""

import torch
from torch import nn

from skipnb.exercises.feedback import Answer, agree, expect, whole


def bottleneck_macs(answer: Answer) -> str:
    width, expansion, side = whole(2, 16), whole(2, 5), whole(2, 14)
    weights = _weights(width * expansion, width)
    mistakes = {
        "That counts the weights. Each is used once at every pixel.": weights,
        "That counts a multiplication and its addition separately.": 2 * weights * side**2,
    }
    agree(answer, weights * side**2, mistakes, width=width, expansion=expansion, side=side)
    return "it counts every weight once at every pixel."


def field(answer: Answer) -> str:
    layers = [(2 * whole(0, 3) + 1, whole(1, 3)) for _ in range(whole(2, 4))]
    x = torch.ones(1, 1, 256, requires_grad=True)
    output = nn.Sequential(*(nn.AvgPool1d(*layer) for layer in layers))(x)[0, 0, 0]
    wanted = int(torch.autograd.grad(output, x)[0].nonzero()[:, 2].max()) + 1
    mistakes = {"Earlier strides spread a kernel out.": 1 + sum(k - 1 for k, _ in layers)}
    agree(answer, wanted, mistakes, layers=layers)
    return "it spans exactly the inputs that get a gradient."


def ensemble(answer: Answer) -> str:
    logits = 3 * torch.randn(whole(2, 5), whole(2, 6), whole(3, 6))
    mistakes = {
        "That averages the logits. Average the probabilities.": logits.mean(0).softmax(1),
        "The probabilities should sum to 1: take the mean.": logits.softmax(2).sum(0),
    }
    total = sum(member.exp() / member.exp().sum(1, keepdim=True) for member in logits)
    expect(answer(logits), total / len(logits), "The result", mistakes)
    return "these are the members' mean probabilities."


def narrowed_cost(answer: Answer) -> str:
    ratio, width = whole(2, 8), whole(2, 16)
    wanted = _weights(ratio * width, width)
    mistakes = {"There are two 1×1 layers.": wanted - ratio * width**2}
    agree(answer, wanted, mistakes, channels=ratio * width, ratio=ratio)
    return "it matches the three convolutions."


def _weights(stream: int, inner: int) -> int:
    shapes = (stream, inner, 1), (inner, inner, 3), (inner, stream, 1)
    return sum(nn.Conv2d(*shape).weight.numel() for shape in shapes)


CHECKS = {1: bottleneck_macs, 2: field, 3: ensemble, 4: narrowed_cost}
