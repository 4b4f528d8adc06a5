"""The book's three sets for segmentation. Class 1 is a cell or nucleus, and 0 lies between them."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from skipnb.datasets.fetch import locate
from skipnb.datasets.images import Data
from skipnb.datasets.masks import parted
from skipnb.datasets.pictures import read_image, read_picture
from skipnb.datasets.segmentation import Segmentation, Splits
from skipnb.errors import OptionError
from skipnb.files import SAMPLES


def load_splits(data: Data | str) -> Splits:
    """Load a data set that has masks.

    Args:
        data: A `Data`, or just its name: "nuclei-sample", "isbi2012" or "dsb2018".

    Returns:
        `Splits` of your own: changing them affects no later run. Class 1 is a cell or nucleus, and
        class 0 lies between them.
    """
    return load_shared_splits.__wrapped__(Data(data) if isinstance(data, str) else data)


@lru_cache(maxsize=2)
def load_shared_splits(data: Data) -> Splits:
    if not data.has_masks:
        raise OptionError(f"{data.name} has a label an image, not masks. Use load.")
    splits = {"nuclei-sample": _sample, "isbi2012": _isbi, "dsb2018": _dsb}[data.name]()
    for name, count in (("train", data.train), ("test", data.test)):
        if (count or 0) > (available := len(getattr(splits, name))):
            raise OptionError(f"{data.name} has {available} {name} images, not {count}.")
    train = splits.train[: data.train]
    edge = data.kept_for_training(len(train))
    return Splits(train[:edge], train[edge:] if data.validation else splits.test[: data.test])


def _two_classes(objects: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(parted(objects)).long()


def _sample() -> Splits:
    objects = read_picture(SAMPLES / "nuclei-objects.png").pixels
    image = read_image(SAMPLES / "nuclei.png")
    return Segmentation([image], [_two_classes(objects[0])], ["nuclei"]).hold_out(0.375)


def _isbi() -> Splits:
    import tifffile

    folder = locate("isbi2012")
    volume, labels = (tifffile.imread(folder / f"train-{n}.tif") for n in ("volume", "labels"))
    images, masks = torch.from_numpy(volume)[:, None] / 255, torch.from_numpy(labels > 0).long()
    sections = Segmentation(list(images), list(masks), [str(n) for n in range(len(masks))])
    return Splits(sections[:23], sections[25:])  # neighbouring sections look alike, hence the gap


def _dsb() -> Splits:
    """The first 150 images of 256×256, by name, in grey."""
    chosen = Segmentation([], [], [])
    for path in sorted(locate("dsb2018").glob("*/images/*.png")):
        image = read_image(path).mean(0, keepdim=True)
        if image.shape[1:] == (256, 256) and len(chosen) < 150:
            chosen.images.append(image)
            chosen.masks.append(_two_classes(_numbered(path.parent.parent / "masks")))
            chosen.names.append(path.stem)
    return chosen.hold_out(0.2)


def _numbered(folder: Path) -> np.ndarray:
    objects = np.zeros((256, 256), np.int32)
    for number, path in enumerate(sorted(folder.glob("*.png")), 1):
        objects[read_picture(path).pixels[0] > 0] = number
    return objects
