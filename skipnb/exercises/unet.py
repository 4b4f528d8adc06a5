"""Checks for chapter 6."""

from typing import Any

import torch
from torch import nn

from skipnb.auditing import audit
from skipnb.exercises.feedback import Answer, Wrong, agree, expect, number, real, whole
from skipnb.segmentation import mask_scores


def output_side(answer: Answer) -> str:
    levels = whole(1, 5)
    side = wanted = whole(5, 40)  # at the bottom, between its convolutions and the way up
    side += 4
    for _ in range(levels):
        side, wanted = 2 * side + 4, 2 * wanted - 4
    mistakes = {
        "A pixel lost after a pooling is worth two of those before it.": side - 8 * levels - 4
    }
    agree(answer, wanted, mistakes, side=side, levels=levels)
    return "it agrees with a walk through the network."


def iou(answer: Answer) -> str:
    a, b = torch.rand(2, whole(6, 12), 9) < real(0.3, 0.6)
    mistakes = {
        "That is the Dice score. The union counts shared pixels once.": (
            2 * (a & b).sum() / (a.sum() + b.sum())
        ),
        "That is the pixel accuracy, which also counts the background.": (a == b).float().mean(),
    }
    expect(answer(a, b), mask_scores(a, b)["iou"], "The IoU", mistakes)
    empty = torch.zeros_like(a)
    expect(answer(a, empty), 0, "Against an empty mask, the IoU")
    if number(answer(empty, empty)) != 1:
        raise Wrong("Two empty masks agree perfectly, so their IoU should be 1, not 0 ÷ 0.")
    return "it agrees with skipnb, and survives empty masks."


def grown_iou(answer: Answer) -> str:
    radius = whole(2, 50)
    mistakes = {"IoU compares areas, not radii.": radius / (radius + 1)}
    agree(answer, (radius / (radius + 1)) ** 2, mistakes, radius=radius)
    return "a small nucleus pays far more for the same pixel."


def read_ratio(answer: Answer) -> str:
    side = 188 + 16 * whole(1, 60)
    mistakes = {"Count pixels, not sides.": side / (side - 184)}
    agree(answer, (side / (side - 184)) ** 2, mistakes, side=side)
    return "the border is a fixed cost, so large tiles waste least."


def adding_unet(answer: Answer) -> str:
    channels, classes, levels = whole(1, 3), whole(2, 4), whole(1, 3)
    x = torch.randn(2, channels, 8, 8)

    def behaviour(model: Any) -> list[int]:
        if not isinstance(model, nn.Module):
            raise Wrong(f"Return the network, not a {type(model).__name__}.")
        kinds = [skip.kind for skip in audit(model.eval(), x, cuts=False).skips]
        return [kinds.count("concat"), kinds.count("add"), *model(x).shape]

    joined, added, *shape = answer(channels, classes, levels, look=behaviour).int().tolist()
    if joined:
        raise Wrong("It still concatenates a skip.")
    expect(added, levels, f"With {levels} level(s), the number of skips that are added")
    if shape != [2, classes, 8, 8]:
        raise Wrong(f"From {tuple(x.shape)} and for {classes} classes, it gives {tuple(shape)}.")
    return "the audit finds one added skip at every level."


CHECKS = {1: output_side, 2: iou, 3: grown_iou, 4: read_ratio, 6: adding_unet}
