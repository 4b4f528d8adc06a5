"""Checks for chapter 7."""

import math

import torch

from skipnb.exercises.feedback import Answer, agree, expect, number, real, whole


def fixup_factor(answer: Answer) -> str:
    blocks = whole(4, 5000)
    for layers in (2, whole(3, 6)):
        mistakes = {"That is right for two layers; the factor is shared by m − 1.": blocks**-0.5}
        agree(answer, blocks ** (-0.5 / (layers - 1)), mistakes, blocks=blocks, layers=layers)
    return "the m − 1 factors together shrink the branch's update by √L."


def filter_normalised(answer: Answer) -> str:
    direction, weight = torch.randn(2, filters := whole(3, 6), whole(2, 4), 3, 3)
    weight = weight * torch.arange(1, filters + 1).view(-1, 1, 1, 1)
    pairs = zip(direction, weight, strict=True)
    wanted = torch.stack([d * w.norm() / d.norm() for d, w in pairs])
    layer = direction * weight.norm() / direction.norm()
    mistakes = {"That matches the whole layer's norm. Each filter has its own.": layer}
    expect(answer(direction, weight), wanted, "The direction", mistakes)
    return "every filter of the direction has its weights' norm."


def divided_route(answer: Answer) -> str:
    blocks = whole(1, 40)
    mistakes = {"That is the route's square.": 0.5**blocks}
    agree(answer, math.prod([0.5**0.5] * blocks), mistakes, blocks=blocks)
    return "the variance is steady only because the input is forgotten."


def aligned_mean_square(answer: Answer) -> str:
    blocks, beta = whole(2, 100), real(0.05, 1)
    added = (beta * torch.ones(blocks, 4)).sum(0)
    mistakes = {"That is for uncorrelated branches. Equal ones add in length.": blocks * beta**2}
    agree(answer, added.square().mean(), mistakes, blocks=blocks, beta=beta)
    return "it takes β = 1/L to hold that steady."


def blocks_until(answer: Answer) -> str:
    beta, growth = real(0.1, 0.5), 10 ** whole(2, 8)
    wanted = math.log(growth) / math.log1p(beta**2)
    got = number(answer(beta, growth))
    if not abs(got - wanted) <= 1:  # it may be rounded either way
        mistakes = {"A block multiplies the mean square by 1 + β².": math.log(growth, 1 + beta)}
        expect(got, wanted, f"For beta={beta}, growth={growth}, your answer", mistakes)
    return "a constant only postpones the explosion."


CHECKS = {
    1: fixup_factor,
    2: filter_normalised,
    3: divided_route,
    4: aligned_mean_square,
    5: blocks_until,
}
