"""Checks for chapter 9."""

import math
from collections.abc import Callable
from itertools import product

import torch

from skipnb.exercises.feedback import expect


def identity_kernel(answer: Callable) -> str:
    x = torch.randn(2, 3, 5, 5)
    mistakes = {"Each output should read its own channel only.": x.sum(1, True).expand_as(x)}
    expect(torch.conv2d(x, answer(3), padding=1), x, "The convolution's output", mistakes)
    return "convolving with it changes nothing."


def depth_spread(answer: Callable) -> str:
    for shares in ([0.5, 0.25, 1.0, 0.1], [1.0, 0.0, 1.0]):
        mean, variance = sum(shares), 0.0
        for path in product((0, 1), repeat=len(shares)):
            chance = math.prod(s if bent else 1 - s for s, bent in zip(shares, path, strict=True))
            variance += chance * (sum(path) - mean) ** 2
        mistakes = {"That is the variance. Take its square root.": variance}
        expect(answer(shares), variance**0.5, f"For {shares}, the spread", mistakes)
    return "it agrees with a count of the paths."


CHECKS = {check.__name__: check for check in (identity_kernel, depth_spread)}
