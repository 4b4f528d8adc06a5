"""Checks for chapter 11."""

import math
from collections.abc import Callable

from skipnb.exercises.feedback import expect
from skipnb.models import recurrent_lm
from skipnb.probes import count_parameters


def half_life(answer: Callable) -> str:
    for bias in (3.0, 0.0):
        kept = 1 / (1 + math.exp(-bias))
        mistakes = {"That is the time to fall to 1/e.": 1 / math.e}
        expect(kept ** answer(bias), 0.5, f"At a bias of {bias}, the share left then", mistakes)
    return "after so many steps, half is left."


def tied_parameters(answer: Callable) -> str:
    for vocabulary, width, depth in ((7, 5, 3), (20, 4, 1)):
        wanted = count_parameters(
            recurrent_lm(depth, vocabulary=vocabulary, width=width, tied=True)
        )
        mistakes = {
            "The classifier shares the embedding's weights.": wanted + vocabulary * width,
            "Only the first layer reads the input.": wanted + 2 * (depth - 1) * width**2,
        }
        expect(answer(vocabulary, width, depth), wanted, "The count", mistakes)
    return "it matches the network that skipnb builds."


CHECKS = {check.__name__: check for check in (half_life, tied_parameters)}
