"""Overlap-tile inference: an image of any size, through a network that sees one tile at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import product

import numpy as np
import torch
from torch import Tensor, nn

from skipnb.errors import OptionError, require_counts
from skipnb.segmentation.arrays import IMAGE, Array, as_array, as_floats
from skipnb.segmentation.deformation import mirrored
from skipnb.segmentation.own import as_segmenter

TILE = 256


def standardised(image: Array) -> Tensor:
    """An image at mean 0 and variance 1, as a network gets it. Exposure and bit depth drop out.

    Args:
        image: Pixels on any scale, (C, H, W).

    Returns:
        A float32 tensor (C, H, W).
    """
    mean, spread = _moments(as_array("image", image, IMAGE))
    return (as_floats("image", image, IMAGE).float() - mean) / spread


def predict(model: nn.Module, image: Array, *, tile: int = TILE, rotations: bool = False) -> Tensor:
    """Segment an image of any size, by overlapping tiles (Ronneberger et al., 2015, figure 2).

    Args:
        model: A network from `models.unet` or `models.window_classifier`, or one of yours from
            (N, C, H, W) to (N, classes, H, W). Yours gets sides that are multiples of 16, and
            must look no further than 96 pixels, or the tiles will show seams.
        image: Pixels on any scale, (C, H, W).
        tile: The side of the part that is predicted at once. It bounds the memory, and does not
            change the result.
        rotations: Whether to average over the four quarter turns.

    Returns:
        Class probabilities, (classes, H, W).
    """
    pixels, whole = as_array("image", image), None
    for place, part in answers(model, pixels, tile, rotations):
        whole = part.new_empty(len(part), *pixels.shape[1:]) if whole is None else whole
        whole[:, place[0], place[1]] = part
    assert whole is not None
    return whole


def answers(
    network: nn.Module, pixels: np.ndarray, tile: int, rotations: bool
) -> Iterator[tuple[tuple[slice, slice], Tensor]]:
    """Each tile's place in the image, and its class probabilities."""
    require_counts(tile=tile)
    model = as_segmenter(network)
    if pixels.ndim != 3 or len(pixels) != model.in_channels or not pixels.size:
        raise OptionError(
            f"This network takes images of {model.in_channels} × height × width, "
            f"not {tuple(pixels.shape)}."
        )
    (mean, spread), sides = _moments(pixels), pixels.shape[1:]
    # Tiles start a whole number of periods apart, so that all are pooled on the same grid.
    steps = [-(-min(tile, side) // model.period) * model.period for side in sides]
    for corner in product(*(range(0, side, step) for side, step in zip(sides, steps, strict=True))):
        place, reads = [], []
        for start, step, side in zip(corner, steps, sides, strict=True):
            place.append(slice(start, min(start + step, side)))
            span = torch.arange(-model.context, model.output_side(step) + model.context)
            reads.append(mirrored(start + span, side).numpy())
        x = torch.from_numpy(pixels[:, reads[0][:, None], reads[1]].astype(np.float32))
        part = _probabilities(model, (x - mean) / spread, 4 if rotations else 1)
        edge = model.context if model.padded else 0
        rows, columns = (slice(edge, edge + p.stop - p.start) for p in place)
        yield (place[0], place[1]), part[:, rows, columns]


@torch.no_grad()
def _probabilities(model: nn.Module, x: Tensor, turns: int) -> Tensor:
    x = x[None].to(next(model.parameters()).device)
    with _evaluating(model):
        logits = [_turned(model, x, turn) for turn in range(turns)]
    return torch.cat(logits).softmax(1).mean(0).cpu()


def _turned(model: Callable[[Tensor], Tensor], x: Tensor, turn: int) -> Tensor:
    x = x.rot90(turn, (2, 3)).clone(memory_format=torch.channels_last)
    return model(x).rot90(-turn, (2, 3))


@contextmanager
def _evaluating(model: nn.Module) -> Iterator[None]:
    modes = {module: module.training for module in model.modules()}
    model.eval()
    try:
        yield
    finally:
        for module, mode in modes.items():
            module.training = mode


def _moments(pixels: np.ndarray) -> tuple[float, float]:
    """Row by row, since NumPy's own `std` would make a float64 copy of the whole image."""
    mean = float(pixels.mean(dtype=np.float64))
    rows = (row.astype(np.float64) - mean for channel in pixels for row in channel)
    return mean, float(np.sqrt(sum(row @ row for row in rows) / pixels.size)) or 1.0
