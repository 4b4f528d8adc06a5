"""New pictures, brought to the form in which a network saw its training images."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from skipnb import limits
from skipnb.datasets.images import Data, Preparation, unscaled_inputs
from skipnb.datasets.own.levels import WHITE, resized, scale_of, shrunk, span_of
from skipnb.datasets.pictures import read_picture, require_pixels
from skipnb.errors import SkipnbError


def inputs_from_files(paths: Iterable[Path | str], data: Data, how: Preparation) -> Tensor:
    """A row for each path. Colour is averaged for a network that saw only grey."""
    pictures = [_pixels(Path(path).expanduser(), how) for path in paths]
    pixels = np.array(pictures, np.float32).reshape(-1, how.channels, how.side, how.side)
    x = unscaled_inputs(data, pixels)
    return (x - torch.tensor(how.mean).view(x.shape[1:])) / how.spread


def _pixels(path: Path, how: Preparation) -> np.ndarray:
    if not path.is_file():
        raise SkipnbError(f"There is no file {path}.")
    require_pixels(path, limits.PIXELS_TO_CLASSIFY)
    picture = read_picture(path)
    scale = how.scales.get((span := span_of(picture.pixels)).kind) or scale_of([span])
    levels = resized(shrunk(picture.pixels, picture.alpha, scale, how.side), how.side)
    planes = levels.mean(0, keepdims=True) if how.channels == 1 else levels
    return np.broadcast_to(planes, (how.channels, how.side, how.side)) * (how.white / WHITE)
