"""From mask files to class indices. The meaning of a value is settled over the whole folder."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path

import numpy as np

from skipnb.datasets.pictures import read_picture
from skipnb.errors import OptionError, SkipnbError

Value = int | tuple[int, int, int]  # a grey level or palette index, or a colour
Classes = Mapping[Value, int | None] | str | None
Meaning = dict[Value, int | None]
UNLABELLED = -100  # what PyTorch's losses leave out by default
MOST_CLASSES = 32  # that are guessed from greys or colours
_COLOUR = 1 << 40  # marks a packed colour, so that it cannot be taken for a grey level
_WAY_OUT = (
    "Give ignore=255 to leave a value out, or say what each means, as in classes={0: 0, "
    '(255, 0, 0): 1}. classes="objects" takes numbered objects, and "nonzero" all that is not 0.'
)


@dataclass(frozen=True)
class Mask:
    path: Path
    places: np.ndarray  # each pixel's place in `shown`, and in `indices`
    shown: list[Value]
    indices: list[Value] | None  # if it has a palette
    turned: bool
    no_data: float | None


def read_mask(path: Path) -> Mask:
    picture = read_picture(path, mask=True)
    codes = _codes(path, picture.pixels, picture.alpha)
    stored = codes if picture.indices is None else picture.indices
    distinct, first = np.unique(stored, return_index=True)
    shown, indices = [*map(_value, codes.flat[first].tolist())], [*map(int, distinct)]
    if picture.indices is not None and shown[1:] and shown == [255 - index for index in indices]:
        shown = [*indices]  # ImageJ's way of drawing the foreground black
    places = np.searchsorted(distinct, stored).astype(np.min_scalar_type(len(distinct)))
    palette: list[Value] | None = None if picture.indices is None else [*indices]
    return Mask(path, places, shown, palette, picture.turned, picture.no_data)


def as_classes(
    masks: list[Mask], classes: Classes, ignore: Value | None
) -> tuple[list[np.ndarray], Meaning]:
    """Each mask's class indices, and the class that each stored value was given."""
    if not isinstance(classes, Mapping) and classes not in (None, "nonzero", "objects"):
        raise OptionError(f'classes is a dictionary, "nonzero" or "objects", not {classes!r}.')
    given: Meaning = {} if ignore is None else {ignore: None}
    given = _checked({**classes, **given} if isinstance(classes, Mapping) else given)
    by_index = _by_index(masks, given, complete=isinstance(classes, Mapping))
    found = {mask.path: (by_index and mask.indices) or mask.shown for mask in masks}
    rest = {path: [v for v in values if v not in given] for path, values in found.items()}
    for mask in masks:
        if len(set(found[mask.path])) < len(mask.shown) and classes != "nonzero":
            raise SkipnbError(f"{mask.path} gives two labels one colour. Save it as grey.")
        if isinstance(classes, Mapping) and (unknown := rest[mask.path]):
            raise SkipnbError(f"{mask.path} has the value {unknown[0]}, which `classes` lacks.")
        if mask.no_data and mask.no_data in rest[mask.path]:
            raise SkipnbError(f"{mask.path} marks no data: give ignore={mask.no_data:.0f}.")
    nonzero: Meaning = {value: int(value != 0) for values in rest.values() for value in values}
    meaning = (nonzero if classes else _guess(rest, by_index)) | given

    indices, touching = [], []
    for mask in masks:
        numbers = [UNLABELLED if (n := meaning[v]) is None else n for v in found[mask.path]]
        indices.append(index := np.array(numbers, np.int64)[mask.places])
        if isinstance(classes, str) and numbers.count(1) > 1:
            seams = (index > 0) & ~parted(np.where(index > 0, mask.places.astype(int) + 1, 0))
            touching += [mask.path] if seams.any() else []
            index[seams] = classes == "nonzero"
    if touching and classes == "nonzero":
        advice = 'If they number objects, classes="objects" keeps them apart.'
        warnings.warn(f"Values that touch in {touching[0]} are joined. {advice}", stacklevel=3)
    if len({meaning[value] for values in found.values() for value in values} - {None}) < 2:
        warnings.warn(f"Every mask in {masks[0].path.parent} is one class all over.", stacklevel=3)
    return indices, meaning


def parted(objects: np.ndarray) -> np.ndarray:
    """Which pixels lie in a numbered object, and touch no other."""
    from scipy.ndimage import maximum_filter, minimum_filter

    lowest = minimum_filter(np.where(objects > 0, objects, objects.max()), 3)
    return (objects > 0) & (maximum_filter(objects, 3) == lowest)


def _by_index(masks: list[Mask], given: Collection[Value], *, complete: bool) -> bool:
    """Palette indices are the class numbers, unless a program has only indexed a picture."""
    pairs = {pair for m in masks for pair in zip(m.indices or [], m.shown, strict=False)}
    palette, shown = dict(pairs), {value for mask in masks for value in mask.shown}
    if complete:
        return not shown <= set(given)
    unindexed = [*given, *(value for mask in masks if not mask.indices for value in mask.shown)]
    small = set(range(1, MOST_CLASSES))
    greys = all(isinstance(v, int) for v in shown) and bool(shown & small or not {*palette} & small)
    black_moved = palette.get(0) != 0 and any(i not in (0, 255) and v == 0 for i, v in pairs)
    varies = len(palette) < len(pairs)
    coloured = any(isinstance(value, tuple) for value in unindexed)
    return bool(pairs) and not (greys or black_moved or varies or coloured)


def _codes(path: Path, pixels: np.ndarray, alpha: np.ndarray | None) -> np.ndarray:
    """One whole number a pixel."""
    if pixels.dtype.kind == "f" and (pixels % 1).any():
        raise SkipnbError(f"{path} holds fractions, which name no class.")
    if pixels.dtype == np.uint16 and not (pixels % 257).any():  # 8-bit levels, stretched
        pixels = pixels // 257
    if path.suffix.lower() in (".jpg", ".jpeg"):
        return _without_ringing(path, pixels)
    if alpha is not None and (alpha.min() < alpha.max() or not alpha.any()):
        pixels = _off_clear_layer(path, pixels, alpha)
    if len(pixels) == 1:
        return pixels[0].astype(np.int64)
    if pixels.min() < 0 or pixels.max() > 255:
        raise SkipnbError(f"{path} has colours of more than 8 bits. Save the mask with 8.")
    red, green, blue = pixels.astype(np.int64)
    return np.where((red == green) & (green == blue), red, _COLOUR | red << 16 | green << 8 | blue)


def _off_clear_layer(path: Path, pixels: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """What is clear is background, so paint that is black must become something else."""
    painted = alpha > 0
    black = painted & ~pixels.any(0)
    if len(np.unique(alpha[painted])) > 1:
        raise SkipnbError(f"{path} has several levels of transparency. Save it without any.")
    if black.any() and (black != painted).any():
        raise SkipnbError(f"{path} has clear, black and other pixels: is black background?")
    return np.where(black, 255, pixels * painted)


def _without_ringing(path: Path, pixels: np.ndarray) -> np.ndarray:
    """JPEG ripples around edges. Black and white survive that; nothing else can be trusted to."""
    from scipy.ndimage import binary_erosion

    grey = pixels[0]
    between = (grey > 16) & (grey < 239)
    faint = 0 < grey.max() < 128
    if len(pixels) > 1 or faint or binary_erosion(between, np.ones((4, 4))).any():
        raise SkipnbError(
            f"{path} is a JPEG and not plainly black and white, so compression has blurred its "
            "classes. Export the original mask as PNG."
        )
    return np.where(grey < 128, 0, 255)


def _guess(found: Mapping[Path, list[Value]], by_index: bool) -> Meaning:
    holder = {value: path for path, values in [*found.items()][::-1] for value in values}
    values = sorted(holder, key=lambda v: (1, v[::-1]) if isinstance(v, tuple) else (0, v))

    def ambiguous(path: Path, cause: str) -> SkipnbError:
        return SkipnbError(f"{path} is ambiguous: {cause}. {_WAY_OUT}")

    if set(values) <= {0, 1, 255} and not any({1, 255} <= set(v) for v in found.values()):
        if {1, 255} <= set(values):
            both = f"255 in {holder[255]} is taken for the class 1 of {holder[1].name}"
            warnings.warn(f"{both}. If it means unlabelled, give ignore=255.", stacklevel=4)
        return {value: int(value != 0) for value in values}
    numbers = range(255 if by_index else MOST_CLASSES)
    if len(values) > MOST_CLASSES and not by_index:
        path = max(found, key=lambda path: len(found[path]))
        cause = f"it has {len(found[path])} different values, and the folder {len(values)}"
        raise ambiguous(path, f"{cause}, which suggests object numbers or smoothed edges")
    if values[0] != 0 and not (by_index and values[0] in numbers):
        raise ambiguous(holder[values[0]], f"no mask has a 0 for background, or less: {values}")
    small = [value for value in values if isinstance(value, int) and value in numbers]
    if len(small) == len(values):
        return {value: value for value in small}
    if any(small):
        other = values[len(small)]
        cause = f"it has the value {other}, while {small[-1]} in {holder[small[-1]].name}"
        raise ambiguous(holder[other], f"{cause} looks like a class number")
    for index, a in enumerate(values):
        for b in values[:index]:
            if np.abs(np.subtract(a, b)).max() < 8:
                raise ambiguous(holder[a], f"its value {a} is nearly {b}, as at a smoothed edge")
    return {value: index for index, value in enumerate(values)}


def _checked(classes: Meaning) -> Meaning:
    """Also under the names that the values have once read."""
    if not all(n is None or (isinstance(n, Integral) and n >= 0) for n in classes.values()):
        raise OptionError(f"Classes are numbered from 0, or are None, not as in {classes}.")
    meaning = {_as_read(value): index for value, index in classes.items()}
    return meaning | {value: n for value, n in classes.items() if isinstance(value, Integral)}


def _as_read(value: Value) -> Value:
    if isinstance(value, tuple):
        return value[0] if len(set(value)) == 1 else value
    return value if value % 257 else value // 257


def _value(code: int) -> Value:
    return (code >> 16 & 255, code >> 8 & 255, code & 255) if code >= _COLOUR else code
