"""From the name of a data set to normalised tensors."""

from dataclasses import KW_ONLY, dataclass, field
from functools import cache, lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from skipnb import limits
from skipnb.datasets import beyond, text
from skipnb.datasets.fetch import locate
from skipnb.datasets.own import OwnImages, is_own, own_scales, read_own
from skipnb.datasets.own.levels import Scale
from skipnb.datasets.sources import SOURCES, ZIPPED
from skipnb.errors import OptionError, require_choice, require_counts
from skipnb.files import SAMPLES

WITH_MASKS = ("nuclei-sample", *ZIPPED)
SHAPES = {  # of the sets with a label an image: the side, and the training and test counts
    "mnist-sample": (28, 4096, 1024),
    "fashion-mnist-sample": (28, 4096, 1024),
    "mnist": (28, 60_000, 10_000),
    "fashion-mnist": (28, 60_000, 10_000),
    "cifar10": (32, 50_000, 10_000),
    "cifar100": (32, 50_000, 10_000),
}
NAMES = (*SHAPES, text.TEXT, *WITH_MASKS, *beyond.READERS)


@dataclass(frozen=True)
class Data:
    """Which examples to use, and how to prepare them.

    Args:
        name: "mnist-sample", "fashion-mnist-sample", "text-sample", "photograph-sample",
            "copy-sample", "nuclei-boxes-sample", a full data set, or the name that `from_files`
            gave.
        train, test: Take the first so many examples; by default all.
        size: Shrink images to size×size, by averaging. Of text, the window's length. Of
            "copy-sample", the delay.
        flat: Give rows of pixels, for fully connected networks.
        normalise: "pixel-mean" subtracts the mean training image. "contrast" standardises each
            image by itself.
        grey: Average the colours.
        repeats: Passes over the training images that make one epoch.
        validation: Hold out so many of the last training examples, to stand in for the test set.
    """

    name: str
    _: KW_ONLY
    train: int | None = None
    test: int | None = None
    size: int | None = None
    flat: bool = False
    normalise: str = "pixel-mean"
    grey: bool = False
    repeats: int = 1
    validation: int | None = None

    def __post_init__(self) -> None:
        if not is_own(self.name):
            require_choice("data set", self.name, NAMES)
        require_choice("normalisation", self.normalise, ("pixel-mean", "contrast"))
        counts = {
            "train": self.train,
            "test": self.test,
            "size": self.size,
            "repeats": self.repeats,
            "validation": self.validation,
        }
        require_counts(**{name: count for name, count in counts.items() if count is not None})
        altered = self.flat or self.grey or self.normalise != "pixel-mean" or self.repeats > 1
        if self.name == text.TEXT and altered:
            raise OptionError(f"{self.name} is text, and takes only `train`, `test` and `size`.")
        if self.name in beyond.READERS:
            sized = self.size and self.name not in beyond.SIZED
            if sized or self.flat or self.grey or self.normalise != "pixel-mean":
                raise OptionError(
                    f"{self.name} has no images that can be shrunk, flattened or normalised."
                )
        if self.has_masks and (self.size or altered):
            raise OptionError(f"{self.name} has masks, and takes only `train` and `test`.")

    @property
    def has_masks(self) -> bool:
        return self.name in WITH_MASKS

    @property
    def has_labels(self) -> bool:
        """Whether it is pictures, with a class each."""
        return self.name not in (*WITH_MASKS, text.TEXT, *beyond.READERS)

    def kept_for_training(self, examples: int) -> int:
        if (self.validation or 0) >= examples:
            raise OptionError(
                f"validation={self.validation:,} leaves none of the {examples:,} training examples."
            )
        return examples - (self.validation or 0)


@dataclass(frozen=True)
class Images:
    """A data set's tensors.

    Args:
        train_x, test_x: Inputs: (N, C, H, W), or (N, pixels) if flat.
        train_y, test_y: Class indices, (N,).
        mean: What was subtracted: `x + mean` of a "pixel-mean" set is the picture, up to
            brightness.
    """

    train_x: Tensor
    train_y: Tensor
    test_x: Tensor
    test_y: Tensor
    mean: Tensor


@dataclass(frozen=True)
class Preparation:
    """How stored pixels become inputs: see `unscaled_inputs`, then less `mean`, over `spread`."""

    channels: int
    side: int
    white: int
    mean: list[float]
    spread: float
    scales: dict[str, Scale] = field(default_factory=dict)  # black and white, in the reader's files


def as_data(data: object) -> Data:
    if isinstance(data, OwnImages | str):
        return Data(data.name if isinstance(data, OwnImages) else data)
    if not isinstance(data, Data):
        kind = type(data).__name__
        raise OptionError(f"data is a Data, its name, or what from_files gave, not a {kind}.")
    return data


def load(data: Data | str) -> Images:
    """The tensors of a data set: your own copy, so changing it affects no later run.

    Args:
        data: A `Data`, or a data set's name.
    """
    shared = load_shared(as_data(data))
    return Images(**{name: tensor.clone() for name, tensor in vars(shared).items()})


def load_shared(data: Data) -> Images:
    if data.has_masks:
        raise OptionError(f"{data.name} has masks, not a label an image. Use load_splits.")
    if data.name in beyond.READERS:
        return _beyond(data)
    return _pictures(data)[0] if data.has_labels else _text(data)


@lru_cache(maxsize=2)
def _text(data: Data) -> Images:
    train = text.windows("train", data.size or text.WINDOW, data.train)
    if data.validation:
        return Images(*_held_out(data, *train), mean=torch.zeros(()))
    test = text.windows("test", data.size or text.WINDOW, data.test)
    return Images(*train, *test, mean=torch.zeros(()))


@lru_cache(maxsize=2)
def _beyond(data: Data) -> Images:
    def first(count: int | None, split: str) -> tuple[Tensor, Tensor]:
        x, y = beyond.READERS[data.name](split, *([data.size] if data.size else []))
        if count and count > len(x):
            raise OptionError(f"{data.name} has {len(x):,} {split} examples, not {count:,}.")
        return x[:count], y[:count]

    limits.require_within("The delay", data.size or 0, limits.DELAY, "steps")
    train = first(data.train, "train")
    x, y, *test = _held_out(data, *train) if data.validation else train + first(data.test, "test")
    limits.require_within(
        f"Repeated, {data.name}", data.repeats * x.numel(), limits.INPUTS, "numbers"
    )
    x, y = (torch.cat([part] * data.repeats) for part in (x, y))
    return Images(x, y, test[0], test[1], mean=torch.zeros(()))


def preparation(data: Data) -> Preparation:
    return _pictures(data)[1]


@lru_cache(maxsize=2)
def _pictures(data: Data) -> tuple[Images, Preparation]:
    pixels, train_y = _split(data, "train", data.train)
    numbers = data.repeats * len(pixels) * pixels.shape[1] * (data.size or pixels.shape[2]) ** 2
    limits.require_within(f"At this size, {data.name}", numbers, limits.INPUTS, "numbers")
    train_x = unscaled_inputs(data, pixels)
    if data.validation:
        train_x, train_y, test_x, test_y = _held_out(data, train_x, train_y)
    else:
        test_pixels, test_y = _split(data, "test", data.test)
        test_x = unscaled_inputs(data, test_pixels)
    # The statistics come from the training images alone.
    mean = train_x.numpy().mean(0, dtype=np.float64)
    if data.normalise == "contrast":
        mean = np.zeros_like(mean)
    centre = torch.from_numpy(mean.astype(np.float32))
    train_x -= centre
    test_x -= centre
    # NumPy's sums do not depend on the number of threads, as torch's do.
    spread = 1.0 if data.normalise == "contrast" else float(train_x.numpy().std()) or 1.0
    train_x /= spread
    if data.repeats > 1:
        train_x, train_y = torch.cat([train_x] * data.repeats), train_y.repeat(data.repeats)
    (_, channels, side, _), white = pixels.shape, np.iinfo(pixels.dtype).max
    scales = own_scales(data.name) if is_own(data.name) else {}
    how = Preparation(channels, side, white, centre.flatten().tolist(), spread, scales)
    return Images(train_x, train_y, test_x.div_(spread), test_y, centre / spread), how


def _held_out(data: Data, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    edge = data.kept_for_training(len(x))
    return x[:edge], y[:edge], x[edge:], y[edge:]


@cache  # the samples are small, and slow to unpack
def _sample(name: str, split: str) -> tuple[np.ndarray, np.ndarray]:
    with np.load(SAMPLES / f"{name}.npz", allow_pickle=False) as sample:
        return sample[f"{split}_images"], sample[f"{split}_labels"]


def _split(data: Data, split: str, count: int | None) -> tuple[np.ndarray, Tensor]:
    if data.name in SOURCES:
        images, labels = SOURCES[data.name].read(locate(data.name), split)
    elif is_own(data.name):
        images, labels = read_own(data.name, split)
    else:
        images, labels = _sample(data.name, split)
    if count is not None and count > len(images):
        raise OptionError(f"{data.name} has {len(images):,} {split} images, not {count:,}.")
    return images[:count], torch.tensor(labels[:count], dtype=torch.int64)


def unscaled_inputs(data: Data, pixels: np.ndarray) -> Tensor:
    """All that is done to a picture without regard to the others. `pixels` are (N, C, H, W)."""
    x = torch.tensor(pixels, dtype=torch.float32)
    if data.grey:
        x = x.mean(1, keepdim=True)
    if data.size:
        x = F.adaptive_avg_pool2d(x, data.size)
    if data.normalise == "contrast":
        x = F.layer_norm(x, x.shape[1:])
    return x.flatten(1) if data.flat else x
