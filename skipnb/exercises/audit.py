"""Checks for chapter 13."""

from collections.abc import Callable

import torch
from torch import nn

from skipnb.exercises.feedback import expect
from skipnb.models import highway_mlp


def gradient_share(answer: Callable) -> str:
    branch, (x, gradient) = nn.Linear(6, 6), torch.randn(2, 5, 6)
    back = gradient @ branch.weight
    mistakes = {"Divide by the sum of the two norms.": back.norm() / (gradient + back).norm()}
    wanted = back.norm() / (back.norm() + gradient.norm())
    expect(answer(branch, x.requires_grad_(), gradient), wanted, "The share", mistakes)
    return "it is the number that the audit reports."


def reopened(answer: Callable) -> str:
    gate = highway_mlp(2, width=6, gate_bias=-12).get_submodule("body.0.merge.transform")
    weight = gate.get_parameter("weight").clone()
    gate = answer(gate, 0.2)
    mistakes = {"The bias is a logit, not the opening itself.": torch.full([6], 0.2).sigmoid()}
    expect(gate(torch.zeros(6)).sigmoid(), [0.2] * 6, "The opening at x = 0", mistakes)
    expect(gate.weight, weight, "The weight, which should stay as it was,")
    return "the gate is open again, and keeps its weights."


CHECKS = {check.__name__: check for check in (gradient_share, reopened)}
