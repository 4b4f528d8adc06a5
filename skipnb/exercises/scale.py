"""Checks for chapter 7."""

from collections.abc import Callable

import torch

from skipnb.exercises.feedback import expect


def fixup_factor(answer: Callable) -> str:
    for blocks, layers, wanted in ((16, 2, 0.25), (16, 3, 0.5), (64, 4, 0.5)):
        mistakes = {"That is right for two layers; the factor is shared by m − 1.": blocks**-0.5}
        expect(answer(blocks, layers), wanted, f"For {blocks} × {layers} layers, it", mistakes)
    return "the m − 1 factors together shrink the branch's update by √L."


def filter_normalised(answer: Callable) -> str:
    direction, weight = torch.randn(2, 4, 3, 2, 2)
    weight = weight * torch.arange(1, 5).view(4, 1, 1, 1)
    pairs = zip(direction, weight, strict=True)
    wanted = torch.stack([d * w.norm() / d.norm() for d, w in pairs])
    whole = direction * weight.norm() / direction.norm()
    mistakes = {"That matches the whole layer's norm. Each filter has its own.": whole}
    expect(answer(direction.clone(), weight), wanted, "The direction", mistakes)
    return "every filter of the direction has its weights' norm."


CHECKS = {check.__name__: check for check in (fixup_factor, filter_normalised)}
