"""Loss weights that single out the gaps between objects (Ronneberger et al., 2015, equation 2)."""

import math

import numpy as np
import torch
from torch import Tensor

from skipnb.datasets.masks import UNLABELLED
from skipnb.errors import OptionError
from skipnb.segmentation.arrays import MASK, Array, as_array


def weight_map(mask: Array, *, w0: float = 10, sigma: float = 5, balance: bool = True) -> Tensor:
    """Loss weights that stress the gaps between objects (Ronneberger et al., 2015, equation 2).

    A pixel weighs w_c + w0·exp(−(d₁ + d₂)² / 2σ²), where d₁ and d₂ are its distances to the two
    nearest objects, the connected parts of `mask > 0`. The second term applies to the background
    only.

    Args:
        mask: Class numbers, (H, W). A pixel of −100 is unlabelled, and weighs nothing.
        w0: The most extra weight that a gap gets.
        sigma: σ, in pixels: how far the extra weight reaches.
        balance: Whether w_c gives each class the same total weight. If not, it is 1.

    Returns:
        A float tensor (H, W).
    """
    from scipy import ndimage

    if not sigma > 0:
        raise OptionError(f"sigma must be above 0, not {sigma!r}.")
    values = as_array("mask", mask, MASK if w0 else None)  # only the borders need a plane
    labelled = values != UNLABELLED
    if not (np.isfinite(values) & (values >= 0))[labelled].all():
        raise OptionError("mask must hold class numbers, 0 or more.")
    classes = values.astype(np.int64) * labelled
    counts = np.bincount(classes[labelled], minlength=1)
    weights = counts.sum() / np.maximum(1, np.count_nonzero(counts) * counts[classes])
    weights = weights if balance else np.ones(classes.shape)
    if w0:
        objects, _ = ndimage.label(classes > 0)
        nearest = np.full((2, *classes.shape), np.inf)
        reach = math.ceil(5 * sigma)  # further off, the term is below w0 / 250,000
        for number, box in enumerate(ndimage.find_objects(objects), 1):
            rows, columns = (slice(max(0, side.start - reach), side.stop + reach) for side in box)
            distance = ndimage.distance_transform_edt(objects[rows, columns] != number)
            first, second = nearest[:, rows, columns]
            np.minimum(second, np.maximum(first, distance), out=second)
            np.minimum(first, distance, out=first)
        weights += (classes == 0) * w0 * np.exp(-(nearest.sum(0) ** 2) / (2 * sigma**2))
    return torch.from_numpy(weights * labelled).float()
