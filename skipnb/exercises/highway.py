"""Checks for chapter 2."""

import math

import torch

from skipnb.exercises.feedback import Answer, Wrong, agree, expect, number, real, whole
from skipnb.models import (
    highway_mlp,
)
from skipnb.probes import count_parameters


def independent_jacobian(answer: Answer) -> str:
    block = highway_mlp(2, width=5, gate_bias=-1, activation="tanh", coupled=False).body[0]
    names = ("branch.0", "merge.transform", "merge.carry")
    layers = [block.get_submodule(name) for name in names]
    weights = [layer.get_parameter("weight").detach() for layer in layers]
    x = torch.randn(5)
    with torch.no_grad():
        h, t, c = layers[0](x).tanh(), layers[1](x).sigmoid(), layers[2](x).sigmoid()
    wanted = torch.func.jacrev(block)(x)
    through_t = (h * t * (1 - t))[:, None] * weights[1]
    through_c = (x * c * (1 - c))[:, None] * weights[2]
    mistakes = {
        "That is the transpose: row i holds the derivatives of output i.": wanted.T,
        "The gates depend on x too, and each adds a term.": wanted - through_t - through_c,
        "The carry gate depends on x too, and adds a term.": wanted - through_c,
        "The direct term, diag(c), is missing.": wanted - c.diag(),
    }
    expect(answer(x, h, t, c, *weights), wanted, "The Jacobian", mistakes)
    return "it agrees with autograd."


def bias_for(answer: Answer) -> str:
    layers, share = whole(2, 999), real(0.05, 0.95)
    bias = number(answer(layers, share))
    if math.isclose((1 + math.exp(-bias)) ** -layers, share, rel_tol=1e-3):
        raise Wrong("The sign is wrong: the carry gate is 1 − σ(b), which is σ(−b).")
    kept = (1 + math.exp(bias)) ** -layers
    expect(kept, share, f"Across {layers} layers, the share that your bias {bias:.3g} keeps")
    return "those biases keep the shares asked for."


def plain_width(answer: Answer) -> str:
    for width in (whole(2, 20), whole(21, 60)):
        target = count_parameters(highway_mlp(2, width=width).body)
        wanted = min(range(1, 2 * width), key=lambda n: abs(n * n + n - target))
        mistakes = {"Parameters grow with the square of the width.": 2 * width}
        agree(answer, wanted, mistakes, highway_width=width)
    return "50 gives the papers' 71."


CHECKS = {1: independent_jacobian, 2: bias_for, 3: plain_width}
