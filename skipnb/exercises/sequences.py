"""Checks for chapter 11."""

import math

from torch import nn

from skipnb.exercises.feedback import Answer, agree, expect, number, real, whole
from skipnb.models import (
    recurrent_lm,
)
from skipnb.probes import count_parameters


def half_life(answer: Answer) -> str:
    bias = real(-1, 5)
    left = (1 + math.exp(-bias)) ** -number(answer(bias))
    mistakes = {"That is the time to fall to 1/e.": 1 / math.e}
    expect(left, 0.5, f"At a bias of {bias}, the share left then", mistakes)
    return "after so many steps, half is left."


def tied_parameters(answer: Answer) -> str:
    vocabulary, width, depth = whole(5, 50), whole(2, 12), whole(1, 5)
    wanted = count_parameters(recurrent_lm(depth, vocabulary=vocabulary, width=width, tied=True))
    mistakes = {
        "The classifier shares the embedding's weights.": wanted + vocabulary * width,
        "Only the first layer reads the input.": wanted + 2 * (depth - 1) * width**2,
    }
    agree(answer, wanted, mistakes, vocabulary=vocabulary, width=width, depth=depth)
    return "it matches the network that skipnb builds."


def gru_and_lstm(answer: Answer) -> str:
    inputs, width = whole(2, 16), whole(2, 16)
    gru, lstm = (count_parameters(cell(inputs, width, bias=False)) for cell in (nn.GRU, nn.LSTM))
    mistakes = {"A GRU also has a map for its candidate state.": [lstm // 2, lstm]}
    agree(answer, [gru, lstm], mistakes, inputs=inputs, width=width)
    return "it matches PyTorch's layers."


CHECKS = {1: half_life, 2: tied_parameters, 3: gru_and_lstm}
