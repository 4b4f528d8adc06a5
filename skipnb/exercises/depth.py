"""Checks for chapter 9."""

import math
from itertools import product

import torch
from torch import nn

from skipnb.exercises.feedback import Answer, agree, expect, real, whole


def identity_kernel(answer: Answer) -> str:
    wanted = nn.init.dirac_(torch.empty(channels := whole(2, 12), channels, 3, 3))
    mistakes = {
        "Each output should read its own channel only.": wanted.sum(1, True).expand_as(wanted)
    }
    expect(answer(channels), wanted, f"For {channels} channels, the kernel", mistakes)
    return "convolving with it changes nothing."


def depth_spread(answer: Answer) -> str:
    for shares in (
        [real(0, 1) for _ in range(whole(2, 6))],
        [float(whole(0, 1)) for _ in range(3)],
    ):
        mean, variance = sum(shares), 0.0
        for path in product((0, 1), repeat=len(shares)):
            chance = math.prod(s if bent else 1 - s for s, bent in zip(shares, path, strict=True))
            variance += chance * (sum(path) - mean) ** 2
        mistakes = {"That is the variance. Take its square root.": variance}
        agree(answer, variance**0.5, mistakes, shares=shares)
    return "it agrees with a count of the paths."


def resnet_napl(answer: Answer) -> str:
    n = whole(1, 200)
    wanted = 1 + 3 * n * (0.5 + 1)  # the stem; then, in each block, the branch and what follows
    mistakes = {
        "That is the plain network's. Half of the paths skip a branch.": 1 + 6 * n,
        "The stem has a ReLU too.": wanted - 1,
    }
    agree(answer, wanted, mistakes, n=n)
    return "`linearised_resnet(...).napl()` gives the same."


CHECKS = {1: identity_kernel, 2: depth_spread, 4: resnet_napl}
