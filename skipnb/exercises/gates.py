"""Checks for chapter 10."""

import math

import torch

from skipnb.exercises.feedback import Answer, agree, expect, number, real, whole


def deepened_bias(answer: Answer) -> str:
    bias, factor = real(-2, 0), whole(2, 10)
    carry = 1 / (1 + math.exp(number(answer(bias, factor))))
    rough = (1 + math.exp(bias) / factor) ** -factor
    mistakes = {"Subtracting the logarithm is only right for very small openings.": rough}
    what = f"From a bias of {bias}, the carry of {factor} new layers"
    expect(carry**factor, 1 / (1 + math.exp(bias)), what, mistakes)
    return "the deeper network starts by carrying exactly as much."


def soft_loss(answer: Answer) -> str:
    (student, teacher), heat = 3 * torch.randn(2, whole(3, 8), 10), real(2, 5)
    p, q = (teacher / heat).softmax(1), (student / heat).softmax(1)
    forward, backward = ((a * (a / b).log()).sum(1).mean() for a, b in ((p, q), (q, p)))
    mistakes = {
        "Multiply by the square of the temperature.": forward,
        "The teacher's probabilities are the weights.": heat**2 * backward,
    }
    expect(answer(student, teacher, heat), heat**2 * forward, "The loss", mistakes)
    return "it is τ² times the divergence from the teacher."


def gated_cost(answer: Answer) -> str:
    units, shut = whole(4, 64), real(0.6, 0.95)
    mistakes = {"The gate itself is computed for every example.": 1 - shut}
    agree(answer, (units + (1 - shut) * units**2) / units**2, mistakes, units=units, shut=shut)
    return "one gate a layer costs next to nothing."


CHECKS = {1: deepened_bias, 2: soft_loss, 4: gated_cost}
