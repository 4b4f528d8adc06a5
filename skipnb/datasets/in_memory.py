"""A reader's arrays or tensors, checked and cast for training."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from skipnb.datasets.images import Images
from skipnb.datasets.own import TEST_SHARE
from skipnb.errors import OptionError


def as_images(data: Images | Sequence[Any], model: nn.Module) -> Images:
    """Of `(x, y)`, a fifth is held out: the same fifth every time."""
    if isinstance(data, Images):
        data = data.train_x, data.train_y, data.test_x, data.test_y
    if len(data) not in (2, 4):
        raise OptionError(f"Give (x, y) or (x, y, test_x, test_y), not {len(data)} things.")
    x, y = _checked(data[0], data[1], model)
    if len(data) == 4:
        test_x, test_y = _checked(data[2], data[3], model)
        if test_x.shape[1:] != x.shape[1:]:
            shapes = f"{tuple(x.shape[1:])}, and test inputs {tuple(test_x.shape[1:])}"
            raise OptionError(f"Training inputs have the shape {shapes}.")
        return Images(x, y, test_x, test_y, torch.zeros(()))
    order = torch.randperm(len(x), generator=torch.Generator().manual_seed(0))
    test, train = order.tensor_split([max(1, round(TEST_SHARE * len(x)))])
    return Images(x[train], y[train], x[test], y[test], torch.zeros(()))


def _checked(inputs: Any, labels: Any, model: nn.Module) -> tuple[Tensor, Tensor]:
    x, y = _tensor("inputs", inputs), _tensor("labels", labels)
    if x.ndim < 2 or not y.ndim or len(x) != len(y) or not len(x):
        raise OptionError(
            f"Inputs of shape {tuple(x.shape)} and labels of shape {tuple(y.shape)} do not pair "
            "up. Both need one entry an example along their first axis, and at least one."
        )
    if (y.long() != y).any() or y.long().min() < 0:
        raise OptionError("Labels must be whole numbers from 0: the index of each one's class.")
    embeds = any(isinstance(part, nn.Embedding | nn.EmbeddingBag) for part in model.modules())
    if embeds and x.ndim == 2 and not x.is_floating_point():
        x = x.long()  # tokens
    else:
        x = x.to(next((weight.dtype for weight in model.parameters()), torch.float32))
    if not x.isfinite().all():
        raise OptionError("The inputs hold NaN or infinity.")
    return x, y.long()


def _tensor(what: str, values: Any) -> Tensor:
    if isinstance(values, Tensor):
        return values.detach()
    try:
        array = np.asarray(values)
        # torch takes neither reversed strides nor another machine's byte order.
        return torch.from_numpy(array.astype(array.dtype.newbyteorder("="), order="C"))
    except (TypeError, ValueError) as error:
        raise OptionError(f"The {what} must be one array of numbers: {error}") from error
