"""Checks for chapter 3."""

from collections.abc import Callable
from itertools import product

import torch
from torch.autograd.functional import jacobian

from skipnb.exercises.feedback import expect


def original_jacobian(answer: Callable) -> str:
    x, w = torch.randn(8), torch.randn(8, 8)
    on, identity = (x + w @ x > 0).float().diag(), torch.eye(8)
    mistakes = {
        "That is the Jacobian before the ReLU.": identity + w,
        "The ReLU follows the addition, so it masks the I as well.": identity + on @ w,
        "The ReLU acts on the outputs, which are the rows.": (identity + w) @ on,
    }
    expect(answer(x, w), jacobian(lambda x: (x + w @ x).relu(), x), "The Jacobian", mistakes)
    return "it agrees with autograd."


def branch_scale(answer: Callable) -> str:
    for blocks, growth in ((10, 2.0), (100, 4.0), (1, 10.0)):
        unsquared = (1 + (growth ** (1 / blocks) - 1) ** 2) ** blocks
        mistakes = {"A block multiplies the squared length by 1 + β², not 1 + β.": unsquared}
        reached = (1 + answer(blocks, growth) ** 2) ** blocks
        expect(reached, growth, f"With your β, the growth over {blocks} blocks", mistakes)
    return "for large depths this is close to √(ln(growth) / blocks)."


def pooled_shortcut(answer: Callable) -> str:
    for height, width in ((4, 6), (5, 7)):
        x = torch.randn(2, 3, height, width)
        wanted = torch.zeros(2, 5, (height + 1) // 2, (width + 1) // 2)
        for i, j in product(*map(range, wanted.shape[2:])):
            wanted[:, :3, i, j] = x[:, :, 2 * i : 2 * i + 2, 2 * j : 2 * j + 2].mean((2, 3))
        expect(answer(x, 5), wanted, f"For {height}×{width} pixels, the output")
    return "it averages every patch, at even and odd sizes."


CHECKS = {check.__name__: check for check in (original_jacobian, branch_scale, pooled_shortcut)}
