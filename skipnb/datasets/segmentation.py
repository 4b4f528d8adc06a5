"""Images with a class for every pixel."""

import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from skipnb import limits
from skipnb.datasets.masks import UNLABELLED, Classes, Meaning, Value, as_classes, read_mask
from skipnb.datasets.pairing import masks_of, pictures_in
from skipnb.datasets.pictures import as_tensor, read_all, read_picture, require_pixels
from skipnb.errors import OptionError, SkipnbError


@dataclass(frozen=True, repr=False)
class Segmentation:
    """Images with a class for every pixel. Their sizes may differ.

    Args:
        images: Float tensors (C, H, W).
        masks: For each image, an int64 tensor (H, W) of class numbers, and −100 where a pixel
            is unlabelled.
        names: A name for each image.
        classes: The class that each grey level or colour of the mask files became, or None.
    """

    images: list[Tensor]
    masks: list[Tensor]
    names: list[str]
    classes: Meaning = field(default_factory=lambda: {0: 0, 1: 1})

    def __post_init__(self) -> None:
        for name, image, mask in zip(self.names, self.images, self.masks, strict=True):
            if not isinstance(image, Tensor) or not isinstance(mask, Tensor):
                raise OptionError(
                    f"{name} needs tensors, not {type(image).__name__} and {type(mask).__name__}. "
                    "Convert arrays with torch.tensor(image).float() and torch.tensor(mask).long()."
                )
            if image.ndim != 3 or image.shape[1:] != mask.shape or mask.dtype != torch.int64:
                raise OptionError(
                    f"{name} needs an image of channels × height × width and an int64 mask of "
                    f"height × width, not {image.shape} and {mask.dtype}, {mask.shape}."
                )

    @property
    def channels(self) -> int:
        """The images' channels: 1 for grey, 3 for colour."""
        return len(self.images[0])

    @property
    def num_classes(self) -> int:
        """The number of classes, with the background; at least 2."""
        return max(2, 1 + max(index or 0 for index in self.classes.values()))

    def hold_out(self, share: float = 0.2) -> "Splits":
        """Split off the last images for testing, or the bottom of the only one.

        Neighbours in name order are often near copies, so a random choice would flatter the test.

        Args:
            share: The fraction to hold out, between 0 and 1.
        """
        if not 0 < share < 1:
            raise OptionError(f"The share to hold out is between 0 and 1, not {share!r}.")
        count = len(self) if len(self) > 1 else len(self.masks[0])
        edge = count - min(max(1, round(share * count)), count - 1)
        parts = slice(edge), slice(edge, None)
        if len(self) > 1:
            return Splits(*(self[part] for part in parts))
        (image,), (mask,) = self.images, self.masks
        return Splits(*(replace(self, images=[image[:, p]], masks=[mask[p]]) for p in parts))

    def __getitem__(self, part: slice) -> "Segmentation":
        if not isinstance(part, slice):
            raise TypeError("Take a slice, or use .images and .masks for a single pair.")
        return Segmentation(self.images[part], self.masks[part], self.names[part], self.classes)

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        kind = "grey" if self.channels == 1 else "colour"
        meaning = ", ".join(
            f"{value} → {'unlabelled' if index is None else f'class {index}'}"
            for value, index in list(self.classes.items())[:40]
        )
        counts = sum(m[m != UNLABELLED].bincount(minlength=self.num_classes) for m in self.masks)
        shares = ", ".join(f"{share:.0%}" for share in counts / torch.as_tensor(counts).sum())
        return f"<{len(self)} {kind} images; mask values {meaning}; the classes cover {shares}>"


@dataclass(frozen=True)
class Splits:
    """The two parts of a data set that has masks. Both must number their classes alike.

    Args:
        train: The `Segmentation` to train on.
        test: The `Segmentation` to score on.
    """

    train: Segmentation
    test: Segmentation

    def __post_init__(self) -> None:
        if self.train.channels != self.test.channels:
            raise OptionError("The training and test images must both be grey, or both in colour.")
        ours, theirs = self.train.classes, self.test.classes
        clash = any(ours.get(value, index) != index for value, index in theirs.items())
        strangers = any(v not in ours and index is not None for v, index in theirs.items())
        strangers = strangers and self.train.num_classes > 2
        if clash or strangers or self.test.num_classes > self.train.num_classes:
            raise OptionError(
                f"The training masks mean {ours}, and the test masks {theirs}. "
                "Load both with the same `classes`."
            )


def load_segmentation(
    images_dir: Path | str,
    masks_dir: Path | str,
    *,
    classes: Classes = None,
    ignore: Value | None = None,
) -> Segmentation:
    """Read your images and their masks, paired by name.

    Args:
        images_dir: The folder of images.
        masks_dir: The folder of masks.
        classes: Needed only where the files are ambiguous. Maps the masks' numbers or (r, g, b)
            colours to class numbers, or to None for unlabelled. "objects" makes numbered objects
            class 1, with a gap where they touch, and "nonzero" does so without a gap.
        ignore: The value of unlabelled pixels, such as 255. They count in no loss or score.

    Returns:
        A `Segmentation`. If any image has colour, all get three channels.
    """
    image_paths, every_mask = pictures_in(images_dir), pictures_in(masks_dir)
    if image_paths == every_mask:
        raise SkipnbError(f"Images and masks need a folder each, but both are {images_dir}.")
    paths, mask_paths = list(image_paths.values()), masks_of(image_paths, every_mask)
    if spare := sorted({*every_mask.values()} - {*mask_paths}):
        warnings.warn(f"{len(spare)} masks have no image, such as {spare[0]}.", stacklevel=2)
    sizes = [require_pixels(path, limits.PIXELS_TO_SEGMENT) for path in (*paths, *mask_paths)]
    limits.require_within(images_dir, sum(sizes) // 2, limits.PIXELS, "pixels")

    readers = dict.fromkeys(paths, read_picture) | dict.fromkeys(mask_paths, read_mask)
    read: list[Any] = read_all(lambda path: readers[path](path), [*readers], progress=False)
    pictures, masks = read[: len(paths)], read[len(paths) :]
    for path, picture, mask in zip(paths, pictures, masks, strict=True):
        tag, size = "", picture.pixels.shape[1:]
        if picture.turned and not mask.turned:
            tag = (
                f"{path} is turned by its orientation tag, and its mask is not: "
                "the mask must fit the image as a viewer shows it."
            )
        if size != mask.places.shape:
            raise SkipnbError(
                f"{mask.path} has another size than its image: {mask.places.shape[1]} wide and "
                f"{len(mask.places)} high, against {size[1]} and {size[0]}. {tag}"
            )
        if tag:
            warnings.warn(tag, stacklevel=2)
    indices, meaning = as_classes(masks, classes, ignore)
    channels = max(len(picture.pixels) for picture in pictures)
    images = [as_tensor(p.pixels).expand(channels, -1, -1).contiguous() for p in pictures]
    return Segmentation(images, [*map(torch.from_numpy, indices)], list(image_paths), meaning)
