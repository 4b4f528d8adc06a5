"""Checks for chapter 13."""

import torch
from torch import nn

from skipnb.exercises.feedback import Answer, expect, number, real, whole


def gradient_share(answer: Answer) -> str:
    branch, (x, gradient) = nn.Linear(6, 6), torch.randn(2, whole(2, 6), 6)
    back = gradient @ branch.weight
    mistakes = {"Divide by the sum of the two norms.": back.norm() / (gradient + back).norm()}
    wanted = back.norm() / (back.norm() + gradient.norm())
    expect(answer(branch, x.requires_grad_(), gradient), wanted, "The share", mistakes)
    return "it is the number that the audit reports."


def reopened(answer: Answer) -> str:
    gate, opening, x = nn.Linear(6, 6), real(0.05, 0.4), torch.eye(7)[:, 1:]  # first, x = 0
    nn.init.constant_(gate.bias, -12)
    logits = answer(gate, opening, look=lambda gate: gate(x))
    mistakes = {"The bias is a logit, not the opening itself.": torch.full([6], opening).sigmoid()}
    expect(logits[0].sigmoid(), [opening] * 6, "The opening at x = 0", mistakes)
    expect(logits[1:] - logits[0], gate.weight.T, "The weight, which should stay as it was,")
    return "the gate is open again, and keeps its weights."


def turning_cosine(answer: Answer) -> str:
    ratio = real(0.1, 1.9)
    cosine = number(answer(ratio))
    mistakes = {"A branch at right angles lengthens the stream.": 1 + ratio**2}
    what = f"At a ratio of {ratio}, the factor on the squared length"
    expect(1 + ratio**2 + 2 * ratio * cosine, 1.0, what, mistakes)
    return "a branch that only turns the stream points a little against it."


CHECKS = {1: gradient_share, 2: reopened, 3: turning_cosine}
