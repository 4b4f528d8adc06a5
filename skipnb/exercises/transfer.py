"""Checks for chapter 12."""

import math
from itertools import product

import torch

from skipnb.detection import box_iou
from skipnb.exercises.feedback import Answer, agree, expect, real, whole


def box_overlap(answer: Answer) -> str:
    a = [x := real(0, 5), y := real(0, 5), x + real(4, 6), y + real(4, 6)]
    near, far = (lambda: real(-3, 3)), (lambda: real(6.5, 7) * (-1) ** whole(0, 1))
    others = [
        [end + shift for end, shift in zip(a, 2 * [dx(), dy()], strict=True)]
        for dx, dy in product((near, far), repeat=2)
    ]
    inside = [a[0] + real(0, 1), a[1] + real(0, 1), a[2] - real(0, 2), a[3] - real(0, 2)]
    for b in ([round(end, 3) for end in box] for box in (*others, inside)):
        sides = [min(a[i + 2], b[i + 2]) - max(a[i], b[i]) for i in (0, 1)]
        shared, areas = math.prod(sides), sum((x[2] - x[0]) * (x[3] - x[1]) for x in (a, b))
        mistakes = {
            "Count the overlap once.": shared / areas,
            "Where boxes miss each other, a negative side made an area.": shared / (areas - shared),
        }
        wanted = box_iou(torch.tensor([a]), torch.tensor([b]))[0, 0]
        expect(answer(a, b), wanted, "The IoU", mistakes)
    return "it is right for boxes that overlap, nest, or miss each other in any direction."


def survivors(answer: Answer) -> str:
    count, limit = whole(6, 12), real(0.55, 0.8)
    upper = torch.rand(count, count).triu(1)
    overlaps = upper + upper.T + torch.eye(count)
    wanted = torch.ones(count)
    for index in range(count):
        wanted[upper[index] * wanted[index] > limit] = 0
    chosen = answer(overlaps, limit).flatten()
    kept = torch.isin(torch.arange(count), chosen)
    mistakes = {"A box that was itself dropped cannot suppress another.": (upper <= limit).all(0)}
    expect(kept, wanted, "The choice of boxes", mistakes)
    expect(len(chosen), int(kept.sum()), "The number of indices")
    return "only boxes that were kept suppress others."


def shifted_iou(answer: Answer) -> str:
    side, offset = whole(8, 120), whole(1, 6)
    box = torch.tensor([[0.0, 0, side, side]])
    mistakes = {"Divide by the union, not by one box.": (1 - offset / side) ** 2}
    agree(answer, box_iou(box, box + offset)[0, 0], mistakes, side=side, offset=offset)
    return "it agrees with skipnb."


def three_gains(answer: Answer) -> str:
    before, after = whole(60, 90), whole(91, 99)
    wanted = torch.tensor([1, 100 / before, 100 / (100 - before)]) * (after - before)
    mistakes = {"Give the last two as percentages.": wanted / torch.tensor([1, 100, 100])}
    agree(answer, wanted, mistakes, before=before, after=after)
    return "one result, and three true numbers."


CHECKS = {1: box_overlap, 2: survivors, 3: shifted_iou, 4: three_gains}
