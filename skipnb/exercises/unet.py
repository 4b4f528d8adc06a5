"""Checks for chapter 6."""

from collections.abc import Callable

import torch

from skipnb.exercises.feedback import Wrong, expect
from skipnb.models import unet
from skipnb.segmentation import mask_scores


def output_side(answer: Callable) -> str:
    for side, levels in ((572, 4), (188, 4), (92, 2), (30, 1)):
        with torch.device("meta"):
            wanted = unet(levels=levels, width=1)(torch.empty(1, 1, side, side)).shape[-1]
        mistakes = {
            "A pixel lost after a pooling is worth two of those before it.": side - 8 * levels - 4
        }
        expect(answer(side, levels), wanted, f"From {side}, {levels} level(s), the side", mistakes)
    return "it agrees with the network."


def iou(answer: Callable) -> str:
    a, b, empty = torch.rand(9, 9) < 0.4, torch.rand(9, 9) < 0.4, torch.zeros(9, 9) > 0
    mistakes = {
        "That is the Dice score. The union counts shared pixels once.": (
            2 * (a & b).sum() / (a.sum() + b.sum())
        ),
        "That is the pixel accuracy, which also counts the background.": (a == b).float().mean(),
    }
    expect(answer(a, b), mask_scores(a, b)["iou"], "The IoU", mistakes)
    expect(answer(a, empty), 0, "Against an empty mask, the IoU")
    if float(answer(empty, empty)) != 1:
        raise Wrong("Two empty masks agree perfectly, so their IoU should be 1, not 0 ÷ 0.")
    return "it agrees with skipnb, and survives empty masks."


CHECKS = {check.__name__: check for check in (output_side, iou)}
