"""A reader's .npz of images and labels."""

import math
import re
import zipfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np

from skipnb import limits
from skipnb.datasets.names import LABELS, SPLITS, rank, some, splits_of
from skipnb.datasets.own.levels import Example, Found, scale_of, scales_of, shrunk, span_of
from skipnb.datasets.pictures import is_alpha
from skipnb.errors import SkipnbError

_IMAGES = ("images", "image", "x", "data", "inputs", "arr_0")  # in order of preference
_USUAL = "Name the arrays images and labels, or x_train, y_train, x_test and y_test."


def read_arrays(path: Path, side: int) -> Found:
    arrays = _load(path)
    pairs = _pairs(path, arrays)
    images = {split: _images(f"{x} in {path}", arrays[x]) for split, (x, _) in pairs.items()}
    limits.require_within(path, sum(map(len, images.values())), limits.IMAGES, "images")
    spans = {split: span_of(x[:, :3]) for split, x in images.items()}
    scales = scales_of({f"{path}, in {pairs[split][0]},": span for split, span in spans.items()})
    shared = {split: scales[span.kind] for split, span in spans.items()}
    # One split may have been divided by 255, and not the other.
    for chosen in (shared, {split: scale_of([span]) for split, span in spans.items()}):
        used = [
            (float(x.max()) - float(x.min())) / (chosen[s][1] - chosen[s][0])
            for s, x in images.items()
        ]
        if max(used) <= 10 * min(used) and (
            chosen is shared or not any(low for low, _ in chosen.values())
        ):
            break
    else:
        raise SkipnbError(f"The splits of {path} are on different scales. Scale both alike.")
    examples = []
    for split, (x, y) in pairs.items():
        labels = _labels(f"{y} in {path}", arrays[y])
        if len(labels) != (count := len(images[split])):
            raise SkipnbError(f"{path} has {count:,} images in {x} and {len(labels):,} labels.")
        for image, label in zip(images[split], labels, strict=True):
            pixels = shrunk(image[:3], image[3] if len(image) == 4 else None, chosen[split], side)
            examples.append(Example(pixels, label, split))
    return Found(
        examples, scales, [n for n in arrays if not any(n in p for p in pairs.values())], []
    )


def _load(path: Path) -> dict[str, np.ndarray]:
    """An array of Python objects is not read, since that could run code. It comes back empty."""
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        limits.require_within(path, unpacked, limits.BYTES, "bytes when unpacked")
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            arrays = dict.fromkeys(stored.files, np.empty(0, object))
            for name in arrays:
                try:
                    arrays[name] = np.asarray(stored[name])
                except ValueError as error:
                    if "allow_pickle" not in str(error):
                        raise
        return arrays
    except SkipnbError:
        raise
    except Exception as error:  # zip, zlib and NumPy each have errors of their own
        raise SkipnbError(f"{path} is no folder, zip, table or readable .npz: {error}.") from error


def _pairs(path: Path, arrays: dict[str, np.ndarray]) -> dict[str | None, tuple[str, str]]:
    """For each split, the names of its images and its labels: by name, or else by shape."""
    pictures = [name for name, array in arrays.items() if math.prod(array.shape[1:]) >= 25]
    pictures = [name for name in pictures if arrays[name].ndim > 2 or not _is_one_hot(arrays[name])]
    role = {n: re.sub("|".join(SPLITS), "", n.lower()).strip("_- ") for n in arrays}
    pictures += [name for name in arrays if role[name] in _IMAGES and name not in pictures]

    def labels_of(x: str, names: list[str]) -> list[str]:
        return [
            n for n in names if n not in pictures and arrays[n].shape[:1] == arrays[x].shape[:1]
        ]

    groups = defaultdict(list)
    found: dict[int | None, tuple[str, str]] = {}
    for name in arrays:
        groups[rank(name, joined=True)].append(name)
    for place, names in groups.items():
        xs = [n for word in _IMAGES for n in names if role[n] == word][:1]
        if len(xs := xs or [name for name in names if name in pictures]) == 1:
            ys = [n for n in names if role[n] in (*LABELS, "arr_1")] or labels_of(xs[0], names)
            if len(ys) > 1:
                raise SkipnbError(f"{path} is ambiguous: keep one of {some(ys)} as the labels.")
            found |= {place: (xs[0], ys[0])} if ys else {}
    if all(found):
        raise SkipnbError(f"{path} holds {some([*arrays]) or 'no arrays'}. {_USUAL}")
    ranks = [place for place in found if place is not None or 0 not in found]
    pairs = {split: found[place] for place, split in splits_of(ranks).items() if place in ranks}
    if None in pairs:  # we are about to make a split, so none of the reader's may be left over
        rest = [name for name in arrays if name not in pairs[None]]
        classes = _labels(f"{pairs[None][1]} in {path}", arrays[pairs[None][1]])
        left = [
            n for n in rest if n not in pictures and (rank(n) is not None or "split" in role[n])
        ]
        for y in (y for x in rest if x in pictures for y in labels_of(x, rest)):
            with suppress(SkipnbError):
                left += [y] if {*_labels(y, arrays[y])} <= {*classes} else []
        if left:
            raise SkipnbError(f"{path} has a split that would be lost, in {some(left)}. {_USUAL}")
    return pairs


def _images(source: str, x: np.ndarray) -> np.ndarray:
    """As images × channels × height × width."""
    if x.dtype.kind not in "biuf":
        kind = "Python objects, as images of unequal sizes do" if x.dtype == object else x.dtype
        raise SkipnbError(f"{source} holds {kind}, not real numbers.")
    shape = x.shape
    if x.ndim == 2 and math.isqrt(shape[1]) ** 2 == shape[1]:
        x = x.reshape(len(x), math.isqrt(shape[1]), math.isqrt(shape[1]))
    x = x[:, None] if x.ndim == 3 else x
    if x.ndim == 4 and x.shape[3] <= 4:
        x = x.transpose(0, 3, 1, 2)
    usable = x.ndim == 4 and x.size and min(x.shape[2:]) > 4
    if not usable or not (x.shape[1] in (1, 3) or (x.shape[1] == 4 and is_alpha(x[:, 3]))):
        raise SkipnbError(
            f"{source} has the shape {shape}. Reshape it to images × height × width, with sides of "
            "5 or more. It may have 1 or 3 channels, or 3 and alpha, before or after those sides."
        )
    limits.require_within(source, x[0, 0].size, limits.PIXELS_TO_CLASSIFY, "pixels an image")
    if not (finite := np.isfinite(x).all((1, 2, 3))).all():
        raise SkipnbError(
            f"{source} holds NaN or infinite values, first in image {finite.argmin()}."
        )
    return x


def _is_one_hot(y: np.ndarray) -> bool:
    numbers = y.ndim == 2 and y.size and y.dtype.kind in "biuf"
    return bool(numbers and ((y != 0).sum(1) == 1).all() and (y.sum(1) == 1).all())


def _labels(source: str, y: np.ndarray) -> list[str]:
    y = y[:, 0] if y.ndim == 2 and y.shape[1] == 1 else y
    if y.dtype.kind == "f" and not (np.isfinite(y) & (y == y.round())).all():
        raise SkipnbError(f"{source} holds NaN or fractions, which name no class.")
    y = y.argmax(1) if _is_one_hot(y) else y
    if y.ndim != 1 or y.dtype.kind not in "biufSU":
        raise SkipnbError(
            f"{source} is {y.dtype} of shape {y.shape}. It needs one label an image: a whole "
            "number, a name (saved with .astype(str)) or a one-hot row."
        )
    if y.dtype.kind == "S":
        return [label.decode(errors="backslashreplace") for label in y.tolist()]
    return [label if isinstance(label, str) else str(int(label)) for label in y.tolist()]
