"""Checks for chapter 12."""

from collections.abc import Callable

import torch

from skipnb.exercises.feedback import expect


def box_overlap(answer: Callable) -> str:
    box = [0.0, 0.0, 4.0, 2.0]
    expect(
        answer(box, [2.0, 1.0, 6.0, 3.0]), 2 / 14, "The IoU", {"Count the overlap once.": 2 / 16}
    )
    mistakes = {"For boxes that miss each other, two negative sides made an area.": 1 / 8}
    expect(answer(box, [5.0, 3.0, 6.0, 4.0]), 0, "The IoU of separate boxes", mistakes)
    return "it is right for overlapping and for separate boxes."


def survivors(answer: Callable) -> str:
    # A chain: each box overlaps its neighbours only.
    overlaps = torch.eye(4) + 0.6 * (torch.ones(3).diag(1) + torch.ones(3).diag(-1))
    kept = torch.zeros(4)
    kept[list(answer(overlaps, 0.5))] = 1
    mistakes = {"A box that was itself dropped cannot suppress another.": [1, 0, 0, 0]}
    expect(kept, [1, 0, 1, 0], "The choice of boxes", mistakes)
    return "only boxes that were kept suppress others."


CHECKS = {check.__name__: check for check in (box_overlap, survivors)}
