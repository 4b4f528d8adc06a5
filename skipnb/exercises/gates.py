"""Checks for chapter 10."""

import math
from collections.abc import Callable

import torch

from skipnb.exercises.feedback import expect


def deepened_bias(answer: Callable) -> str:
    for bias, factor in ((-1.0, 4), (-3.0, 10)):
        carry = 1 / (1 + math.exp(answer(bias, factor)))
        wanted = 1 / (1 + math.exp(bias))
        rough = (1 + math.exp(bias) / factor) ** -factor
        mistakes = {"Subtracting the logarithm is only right for very small openings.": rough}
        expect(carry**factor, wanted, f"The carry of {factor} new layers", mistakes)
    return "the deeper network starts by carrying exactly as much."


def soft_loss(answer: Callable) -> str:
    student, teacher = 3 * torch.randn(2, 6, 10)
    p, q = (teacher / 4).softmax(1), (student / 4).softmax(1)
    divergence = (p * (p / q).log()).sum(1).mean()
    mistakes = {
        "Multiply by the square of the temperature.": divergence,
        "The teacher's probabilities are the weights.": 16 * (q * (q / p).log()).sum(1).mean(),
    }
    expect(answer(student, teacher, 4.0), 16 * divergence, "The loss", mistakes)
    return "it is τ² times the divergence from the teacher."


CHECKS = {check.__name__: check for check in (deepened_bias, soft_loss)}
