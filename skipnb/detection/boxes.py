"""From a mask to a detector's targets, and from its outputs back to boxes."""

import numpy as np
import torch
from torch import Tensor, nn

from skipnb.errors import OptionError
from skipnb.models.transfer import Detector
from skipnb.segmentation import standardised
from skipnb.segmentation.arrays import MASK, Array, as_array, as_floats

UNIT = 8.0  # pixels: a predicted distance of e⁰
CANDIDATES = 1500  # the most cells that are considered, in one image


def boxes_of(mask: Array) -> Tensor:
    """The box round each connected object of a mask.

    Args:
        mask: Class numbers, (H, W), with 0 for the background.

    Returns:
        A row for each object, (N, 4). Coordinates are those of the pixels' edges.
    """
    return _objects(mask)[1]


def box_iou(first: Array, second: Array) -> Tensor:
    """The overlap of every pair of boxes, as intersection over union.

    Args:
        first: Boxes, (N, 4).
        second: Boxes, (M, 4).

    Returns:
        A matrix (N, M), from 0 to 1.
    """
    first, second = as_boxes("first", first), as_boxes("second", second)
    low = torch.maximum(first[:, None, :2], second[:, :2])
    high = torch.minimum(first[:, None, 2:], second[:, 2:])
    shared = (high - low).clamp(min=0).prod(2)
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(1) for boxes in (first, second)]
    return shared / (areas[0][:, None] + areas[1] - shared).clamp(min=1e-9)


def as_boxes(name: str, boxes: Array) -> Tensor:
    """The argument `name` as an N × 4 tensor."""
    if getattr(boxes, "shape", None) == (0,):  # what np.array makes of an empty list
        boxes = boxes.reshape(0, 4)
    return as_floats(name, boxes, ("N", 4))


def targets_of(mask: Tensor) -> Tensor:
    """5 × cells × cells: how central each is in its object's box, and its four log distances."""
    numbers, boxes = _objects(mask)
    numbers = numbers[:: Detector.stride, :: Detector.stride]
    own = torch.cat([torch.zeros(1, 4), boxes])[numbers]
    centres = _centres(*numbers.shape)
    distances = torch.cat([centres - own[..., :2], own[..., 2:] - centres], 2).clamp(min=0.5)
    before, beyond = distances.chunk(2, 2)
    centrality = (torch.minimum(before, beyond) / torch.maximum(before, beyond)).prod(2).sqrt()
    return torch.cat([centrality[None], (distances / UNIT).log().permute(2, 0, 1)]) * (numbers > 0)


@torch.no_grad()
def detect(
    model: Detector, image: Array, *, threshold: float = 0.05, overlap: float = 0.3
) -> tuple[Tensor, Tensor]:
    """Find the objects in one image, from at most the 1,500 best places in it.

    Args:
        model: A trained `models.detector`.
        image: Pixels on any scale, (C, H, W).
        threshold: The score, from 0 to 1, that a box must exceed.
        overlap: Of two boxes whose IoU is above this, the weaker is dropped.

    Returns:
        Boxes (N, 4) and their scores (N,), best first.
    """
    x = standardised(image)
    first = next((layer for layer in model.modules() if isinstance(layer, nn.Conv2d)), None)
    if first is not None and len(x) != first.in_channels:
        raise OptionError(
            f"This network takes images of {first.in_channels} × height × width, "
            f"not {tuple(x.shape)}."
        )
    was_training, device = model.training, next(model.parameters()).device
    try:
        outputs = model.eval()(x[None].to(device))[0].cpu()
    finally:
        model.train(was_training)
    before, beyond = (UNIT * outputs[1:].exp()).permute(1, 2, 0).chunk(2, 2)
    centres = _centres(*outputs.shape[1:])
    boxes = torch.cat([centres - before, centres + beyond], 2).view(-1, 4)
    scores, order = outputs[0].flatten().sigmoid().sort(descending=True, stable=True)
    count = min(CANDIDATES, int((scores > threshold).sum()))
    boxes, scores = boxes[order[:count]], scores[:count]
    clashes, kept = (box_iou(boxes, boxes) > overlap).triu(1).numpy(), np.ones(count, bool)
    for index in range(count):
        if kept[index]:
            kept &= ~clashes[index]
    return boxes[kept], scores[kept]


def _centres(height: int, width: int) -> Tensor:
    rows, columns = torch.meshgrid(torch.arange(height), torch.arange(width), indexing="ij")
    return torch.stack([columns, rows], 2) * Detector.stride + 0.5


def _objects(mask: Array) -> tuple[Tensor, Tensor]:
    from scipy.ndimage import find_objects, label

    numbers, _ = label(as_array("mask", mask, MASK) > 0)
    boxes = [[x.start, y.start, x.stop, y.stop] for y, x in find_objects(numbers)]
    return torch.from_numpy(numbers).long(), torch.tensor(boxes).float().view(-1, 4)
