"""Images with a class for every pixel."""

import difflib
import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch
from torch import Tensor

from skipnb.datasets.masks import Classes, Value, read_masks
from skipnb.datasets.pictures import is_turned, pictures_in, read_image
from skipnb.errors import OptionError, SkipnbError


@dataclass(frozen=True, repr=False)
class Segmentation:
    """Images with a class for every pixel. Their sizes may differ.

    Args:
        images: Float tensors (C, H, W).
        masks: For each image, an int64 tensor (H, W) of class numbers.
        names: A name for each image.
        classes: The class that each grey level or colour of the mask files became.
    """

    images: list[Tensor]
    masks: list[Tensor]
    names: list[str]
    classes: dict[Value, int] = field(default_factory=lambda: {0: 0, 1: 1})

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
        return max(2, 1 + max(self.classes.values()))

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
        meaning = ", ".join(f"{value} → class {index}" for value, index in self.classes.items())
        counts = sum(mask.flatten().bincount(minlength=self.num_classes) for mask in self.masks)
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
        strangers = any(value not in ours for value in theirs) and self.train.num_classes > 2
        if clash or strangers or self.test.num_classes > self.train.num_classes:
            raise OptionError(
                f"The training masks mean {ours}, and the test masks {theirs}. "
                "Load both with the same `classes`."
            )


def load_segmentation(
    images_dir: Path | str, masks_dir: Path | str, *, classes: Classes = None
) -> Segmentation:
    """Read your images and their masks, paired by file stem.

    Args:
        images_dir: The folder of images.
        masks_dir: The folder of masks.
        classes: Maps the masks' grey levels or (r, g, b) colours to class numbers, or is "nonzero".
            It is needed only where the files are ambiguous.

    Returns:
        A `Segmentation`. If any image has colour, all get three channels.
    """
    image_paths, mask_paths = pictures_in(images_dir), pictures_in(masks_dir)
    if image_paths == mask_paths:
        raise SkipnbError(f"Images and masks need a folder each, but both are {images_dir}.")
    spare = [stem for stem in mask_paths if stem not in image_paths]
    for stem, path in image_paths.items():
        if stem not in mask_paths:
            near = difflib.get_close_matches(stem, spare, 1, cutoff=0.25)
            hint = f" If it is {mask_paths[near[0]].name}, rename that." if near else ""
            raise SkipnbError(f"{path} has no mask: {masks_dir} has no picture {stem}.*.{hint}")
    if spare:
        unused = f"{len(spare)} masks have no image, such as {mask_paths[spare[0]]}."
        warnings.warn(unused, stacklevel=2)

    images = [read_image(path) for path in image_paths.values()]
    masks, meaning = read_masks([mask_paths[stem] for stem in image_paths], classes)
    for stem, image, mask in zip(image_paths, images, masks, strict=True):
        tag = ""
        if is_turned(image_paths[stem]) and not is_turned(mask_paths[stem]):
            tag = (
                f"{image_paths[stem]} is turned by its orientation tag, and its mask is not: "
                "the mask must fit the image as a viewer shows it."
            )
        if image.shape[1:] != mask.shape:
            raise SkipnbError(
                f"{mask_paths[stem]} has another size than its image: {mask.shape[1]} wide and "
                f"{mask.shape[0]} high, against {image.shape[2]} and {image.shape[1]}. {tag}"
            )
        if tag:
            warnings.warn(tag, stacklevel=2)
    channels = max(map(len, images))
    images = [image.expand(channels, -1, -1).contiguous() for image in images]
    return Segmentation(images, [torch.from_numpy(m) for m in masks], list(image_paths), meaning)
