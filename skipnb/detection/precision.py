"""Average precision for one class, as COCO defines it, but with no limit on detections."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from skipnb.detection.boxes import box_iou
from skipnb.errors import OptionError


def average_precision(
    found: Sequence[tuple[Tensor, Tensor]], truths: Sequence[Tensor], iou: float = 0.5
) -> float:
    """`found` has each image's boxes and scores, and `truths` its true boxes."""
    if not (total := sum(map(len, truths))):
        raise OptionError("Average precision needs at least one true box.")
    hits = [_matches(*one, true, iou) for one, true in zip(found, truths, strict=True)]
    scores = np.concatenate([scores.numpy() for _, scores in found])
    right = np.concatenate(hits)[np.argsort(-scores, kind="stable")].cumsum()
    precision, recall = right / np.arange(1, len(right) + 1), right / total
    # At each of 101 recalls, the best precision at that recall or beyond; 0 if it is never reached.
    best = np.append(np.maximum.accumulate(precision[::-1])[::-1], 0)
    return float(best[np.searchsorted(recall, np.linspace(0, 1, 101))].mean())


def _matches(boxes: Tensor, scores: Tensor, truths: Tensor, iou: float) -> np.ndarray:
    """In order of score, each box claims the free true box that it overlaps most."""
    overlaps, hits = box_iou(boxes, truths).numpy(), np.zeros(len(boxes), bool)
    for index in np.argsort(-scores.numpy(), kind="stable") if len(truths) else []:
        if overlaps[index, best := overlaps[index].argmax()] >= iou:
            hits[index], overlaps[:, best] = True, -1
    return hits
