"""Where each pixel of a training tile is fetched from."""

import torch
import torch.nn.functional as F
from torch import Tensor

from skipnb.segmentation.arrays import Array, as_floats


def displacement(coarse: Array, side: int) -> Tensor:
    """A smooth N × 2 × side × side field of (row, column) shifts through those of a coarse grid."""
    shifts = as_floats("coarse", coarse, ("N", "directions", "rows", "columns"))
    return F.interpolate(shifts, (side, side), mode="bicubic", align_corners=True)


def mirrored(index: Tensor, length: Tensor | int) -> Tensor:
    """Fold any index back into 0 … length − 1, as if the image stood between mirrors."""
    last = length - 1
    folded = index % (2 * last + (last == 0))
    return torch.minimum(folded, 2 * last - folded)
