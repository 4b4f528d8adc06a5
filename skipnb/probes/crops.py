"""A classifier's answers when it may look at each image more than once."""

from itertools import product

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skipnb.errors import OptionError
from skipnb.probes.common import copy_of, takes_arrays

SCALES = (0.875, 1.0, 1.125, 1.25, 1.5)


@takes_arrays
@torch.no_grad()
def view_probabilities(model: nn.Module, x: Tensor) -> dict[str, Tensor]:
    """Class probabilities from "one-crop", and their means over "ten-crops" and "five-scales".

    The crops are the centre and corners of the image padded as in training. Crops and scales are
    each seen mirrored too.

    Args:
        model: A classifier of images.
        x: Images, (N, C, H, W).

    Returns:
        (N, classes) probabilities, under each of the three names.
    """
    if x.ndim != 4:
        raise OptionError("Crops and scales need images, not flat rows: use Data(flat=False).")
    model = copy_of(model).eval()

    def predict(images: Tensor) -> Tensor:
        logits = [model(part) for part in images.split(128)]
        if not isinstance(logits[0], Tensor) or logits[0].ndim != 2:
            raise OptionError("view_probabilities needs a classifier: one row of logits an image.")
        return torch.cat([part.softmax(1) for part in logits])

    def mean_over(views: list[Tensor]) -> Tensor:
        return torch.stack([predict(v) for view in views for v in (view, view.flip(3))]).mean(0)

    (height, width), shift = x.shape[2:], x.shape[3] // 8
    padded = F.pad(x, [shift] * 4)
    corners = product((0, 2 * shift), repeat=2)
    crops = [x, *(padded[:, :, top : top + height, left : left + width] for top, left in corners)]
    scaled = [F.interpolate(x, scale_factor=scale, mode="bilinear") for scale in SCALES]
    views = {"one-crop": predict(x), "ten-crops": mean_over(crops)}
    try:
        return views | {"five-scales": mean_over(scaled)}
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        raise OptionError(
            "view_probabilities needs a network that takes images of any size, as one that ends "
            f"in global pooling does. PyTorch says: {error}"
        ) from error
