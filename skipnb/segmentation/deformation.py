"""Where each pixel of a training tile is fetched from."""

import torch
import torch.nn.functional as F
from torch import Tensor


def displacement(coarse: Tensor, side: int) -> Tensor:
    """A smooth N × 2 × side × side field of (row, column) shifts through those of a coarse grid."""
    return F.interpolate(coarse, (side, side), mode="bicubic", align_corners=True)


def mirrored(index: Tensor, length: Tensor | int) -> Tensor:
    """Fold any index back into 0 … length − 1, as if the image stood between mirrors."""
    last = length - 1
    folded = index % (2 * last + (last == 0))
    return torch.minimum(folded, 2 * last - folded)
