"""Checks for chapter 1."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import nn

from skipnb.exercises.feedback import Answer, Wrong, agree, real, whole
from skipnb.models import (
    Block,
    cifar_resnet,
)


def leaky_std(answer: Answer) -> str:
    for fan_in, slope in ((whole(8, 500), real(0.2, 0.8)), (whole(8, 500), whole(0, 1))):
        wanted = nn.init.calculate_gain("leaky_relu", slope) / math.sqrt(fan_in)
        mistakes = {
            "That is the variance. The exercise asks for the standard deviation.": wanted**2,
            "The negative half keeps slope² of its mean square, not slope.": math.sqrt(
                2 / (1 + slope) / fan_in
            ),
            "That is right for ReLU, but the negative half now contributes.": math.sqrt(2 / fan_in),
        }
        agree(answer, wanted, mistakes, fan_in=fan_in, slope=slope)
    return "it agrees with torch.nn.init.calculate_gain."


def silence(answer: Answer) -> str:
    block = cifar_resnet(8, width=whole(2, 5)).body[0]
    for parameter in block.parameters():  # as if trained
        nn.init.normal_(parameter)
    block.get_parameter("branch.1.bias").detach().abs_()  # dead ReLUs would leave γ no gradient
    x = torch.randn(4, len(block.get_parameter("branch.4.weight")), 4, 4).relu()

    def behaviour(block: Any) -> list[torch.Tensor]:
        if not isinstance(block, Block):
            raise Wrong(f"Return the block, not a {type(block).__name__}.")
        outputs = [block.eval()(x), block.train()(x)]
        outputs[1].square().sum().backward()
        gamma = block.branch.get_parameter("4.weight").grad
        return [*outputs, torch.full_like(x, gamma is not None and bool(gamma.any()))]

    *outputs, learns = answer(block, look=behaviour)
    for mode, output in zip(("evaluation", "training"), outputs, strict=True):
        if not (gap := (output - x).abs().max()) <= 1e-5:
            raise Wrong(
                f"In {mode} mode the output is up to {gap:.2g} from the input. The branch ends "
                "in γ·(normalised input) + β, and both terms must vanish."
            )
    if not learns.any():
        raise Wrong("It is the identity, but γ gets no gradient. Leave the convolutions alone.")
    return "the block is the identity, and γ still gets a gradient to leave it by."


def gradient_factor(answer: Answer) -> str:
    c, (x, weight, target) = real(1.5, 9) ** (-1) ** whole(0, 1), torch.randn(3, 8, 8).double()

    def gradient(weight: torch.Tensor) -> torch.Tensor:
        z = F.batch_norm(x @ weight.requires_grad_(), None, None, training=True, eps=1e-12)
        return torch.autograd.grad((z * target).sum(), weight)[0].norm()

    mistakes = {
        "The gradient that it passes back is unchanged, but not that of W itself.": 1.0,
        "That is what happens to the angle of a step.": c**-2,
    }
    agree(answer, gradient(c * weight) / gradient(weight), mistakes, c=c)
    return "it agrees with autograd."


CHECKS = {1: leaky_std, 2: silence, 3: gradient_factor}
