"""Checks for the tour."""

import math

import torch
from torch import nn

from skipnb.exercises.feedback import Answer, agree, expect, number, real, whole


def scaled_block(answer: Answer) -> str:
    x, branch = torch.randn(4, 5), nn.Sequential(nn.Linear(5, 5), nn.Tanh())
    h = branch(x)
    for scale in (real(0.1, 0.9), 1.0, 0.0):
        mistakes = {
            "You scaled the branch. The scale belongs on the shortcut.": scale * h + x,
            "You scaled the sum. Only the shortcut is scaled.": scale * (h + x),
        }
        expect(answer(x, branch, scale), h + scale * x, f"The output at scale {scale}", mistakes)
    return "scale 0 is the plain block, and scale 1 the residual one."


def surviving_share(answer: Answer) -> str:
    bias, blocks = real(-5, 1), whole(2, 20)
    x = torch.ones((), requires_grad=True)
    y, t = x, torch.tensor(bias).sigmoid()
    for _ in range(blocks):
        y = torch.lerp(y, torch.zeros(()), t)
    mistakes = {
        "σ(bias) is the branch's share. The shortcut gets 1 − σ(bias).": t**blocks,
        "That is one block's share. Each block in turn multiplies by it.": 1 - t,
    }
    agree(answer, torch.autograd.grad(y, x)[0], mistakes, bias=bias, blocks=blocks)
    return "it agrees with autograd through a chain of gates."


def halving_scale(answer: Answer) -> str:
    blocks = whole(2, 100)
    mistakes = {
        "That is the rule for large L. Return the exact λ.": (1 - math.log(2) / blocks) ** blocks
    }
    kept = number(answer(blocks)) ** blocks
    expect(kept, 0.5, f"With your λ, the share that survives {blocks} blocks", mistakes)
    return "exactly half survives."


def signal_rms(answer: Answer) -> str:
    m, v, blocks = real(0.5, 3), real(0.1, 1), whole(2, 100)
    # Unit vectors are uncorrelated.
    signal = torch.tensor([m, *[v] * blocks]).sqrt().diag().sum(0)
    mistakes = {
        "That is the mean square. Take its root.": m + blocks * v,
        "Uncorrelated terms add their mean squares, not their sizes.": m**0.5 + blocks * v**0.5,
    }
    agree(answer, signal.norm(), mistakes, m=m, v=v, blocks=blocks)
    return "it grows as the root of the depth."


CHECKS = {1: scaled_block, 2: surviving_share, 3: halving_scale, 4: signal_rms}
