"""Checks for chapter 3."""

from itertools import product

import torch
from torch.autograd.functional import jacobian

from skipnb.exercises.feedback import Answer, agree, expect, number, real, whole


def original_jacobian(answer: Answer) -> str:
    x, w = torch.randn(width := whole(6, 10)), torch.randn(width, width)
    on, identity = (x + w @ x > 0).float().diag(), torch.eye(width)
    mistakes = {
        "That is the Jacobian before the ReLU.": identity + w,
        "The ReLU follows the addition, so it masks the I as well.": identity + on @ w,
        "The ReLU acts on the outputs, which are the rows.": (identity + w) @ on,
    }
    expect(answer(x, w), jacobian(lambda x: (x + w @ x).relu(), x), "The Jacobian", mistakes)
    return "it agrees with autograd."


def branch_scale(answer: Answer) -> str:
    blocks, growth = whole(1, 100), real(1.5, 10)
    unsquared = (1 + (growth ** (1 / blocks) - 1) ** 2) ** blocks
    mistakes = {"A block multiplies the squared length by 1 + β², not 1 + β.": unsquared}
    reached = (1 + number(answer(blocks, growth)) ** 2) ** blocks
    expect(reached, growth, f"With your β, the growth over {blocks} blocks", mistakes)
    return "for large depths this is close to √(ln(growth) / blocks)."


def pooled_shortcut(answer: Answer) -> str:
    for odd in (0, 1):
        height, width = (2 * whole(1, 4) + odd for _ in range(2))
        x = torch.randn(2, inputs := whole(1, 4), height, width)
        wanted = torch.zeros(
            2, channels := inputs + whole(1, 4), (height + 1) // 2, (width + 1) // 2
        )
        for i, j in product(*map(range, wanted.shape[2:])):
            wanted[:, :inputs, i, j] = x[:, :, 2 * i : 2 * i + 2, 2 * j : 2 * j + 2].mean((2, 3))
        expect(answer(x, channels), wanted, f"For {height}×{width} pixels, the output")
    return "it averages every patch, at even and odd sizes."


def route_variance(answer: Answer) -> str:
    blocks = whole(1, 9)
    routes = torch.tensor([*product((0.0, 2.0), repeat=blocks)]).prod(1)
    mistakes = {
        "That is the mean square. Take away the square of the mean.": routes.square().mean(),
        "The blocks multiply, so their variances do not simply add.": blocks,
    }
    agree(answer, routes.var(correction=0), mistakes, blocks=blocks)
    agree(answer, 2.0 ** (blocks := whole(10, 100)) - 1, {}, blocks=blocks)
    return "it agrees with a list of every outcome."


def singular_bounds(answer: Answer) -> str:
    epsilon, blocks = real(0.02, 0.2), whole(2, 12)
    worst = (torch.eye(2) + torch.tensor([-epsilon, epsilon]).diag()).matrix_power(blocks)
    wanted = torch.linalg.svdvals(worst).flip(0)
    mistakes = {
        "Give the lower bound first.": wanted.flip(0),
        "The blocks multiply. That is only the first-order term.": [
            1 - blocks * epsilon,
            1 + blocks * epsilon,
        ],
    }
    agree(answer, wanted, mistakes, epsilon=epsilon, blocks=blocks)
    return "branches that all push the same way reach both bounds."


CHECKS = {
    1: original_jacobian,
    2: branch_scale,
    3: pooled_shortcut,
    4: route_variance,
    5: singular_bounds,
}
