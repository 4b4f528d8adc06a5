"""Where each pixel of a training tile is fetched from."""

import torch
import torch.nn.functional as F
from torch import Tensor

from skipnb.segmentation.arrays import Array, as_floats


def displacement(coarse: Array, side: int) -> Tensor:
    """A smooth field of shifts for elastic deformation (Ronneberger et al., 2015, section 3.1).

    Args:
        coarse: The (row, column) shifts at the points of a coarse grid, such as (N, 2, 3, 3).
        side: The side of the tile, in pixels.

    Returns:
        A shift for every pixel, (N, 2, side, side), by bicubic interpolation.
    """
    shifts = as_floats("coarse", coarse, ("N", "directions", "rows", "columns"))
    return F.interpolate(shifts, (side, side), mode="bicubic", align_corners=True)


def mirrored(index: Tensor, length: Tensor | int) -> Tensor:
    """Fold any index back into 0 … length − 1, as if the image stood between mirrors."""
    last = length - 1
    folded = index % (2 * last + (last == 0))
    return torch.minimum(folded, 2 * last - folded)
