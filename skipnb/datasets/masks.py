"""From mask files to class indices. The meaning of a value is settled over the whole folder."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path

import numpy as np

from skipnb.datasets.pictures import read_pixels
from skipnb.errors import OptionError, SkipnbError

Value = int | tuple[int, int, int]  # a grey level or a colour
Classes = Mapping[Value, int] | str | None
MOST_CLASSES = 32
_COLOUR = 1 << 40  # marks a packed colour, so that it cannot be taken for a grey level
_WAY_OUT = (
    "Say what each value means, as in classes={0: 0, 255: 1, (255, 0, 0): 2}, or give "
    'classes="nonzero" to make all but 0 the foreground.'
)


def read_masks(
    paths: Sequence[Path], classes: Classes
) -> tuple[list[np.ndarray], dict[Value, int]]:
    """Each file's class indices, and the class that each stored value was given."""
    if not isinstance(classes, Mapping) and classes not in (None, "nonzero"):
        raise OptionError(f'classes is a dictionary or "nonzero", not {classes!r}.')
    masks = {path: _distinct(_read_codes(path)) for path in paths}
    found = {path: values for path, (values, _) in masks.items()}
    if classes is None:
        meaning = _guess(found)
    elif isinstance(classes, str):
        meaning = {value: int(value != 0) for values in found.values() for value in values}
    else:
        meaning = _checked(classes, found)
    indices = [np.array([meaning[v] for v in found[p]])[where] for p, (_, where) in masks.items()]
    if len({meaning[value] for values in found.values() for value in values}) < 2:
        warnings.warn(f"Every mask in {paths[0].parent} is one class all over.", stacklevel=3)
    return indices, meaning


def _distinct(codes: np.ndarray) -> tuple[list[Value], np.ndarray]:
    distinct = np.unique(codes)
    return [_value(code) for code in distinct.tolist()], np.searchsorted(distinct, codes)


def _read_codes(path: Path) -> np.ndarray:
    """One whole number a pixel."""
    pixels, alpha = read_pixels(path, mask=True)
    if pixels.min() < 0 or (pixels.dtype.kind == "f" and (pixels % 1).any()):
        raise SkipnbError(f"{path} holds fractions or negative values, which name no class.")
    if pixels.dtype == np.uint16 and not (pixels % 257).any():  # 8-bit levels, stretched
        pixels = pixels // 257
    if path.suffix.lower() in (".jpg", ".jpeg"):
        return _without_ringing(path, pixels)
    if alpha is not None and (alpha.min() < alpha.max() or not alpha.any()):
        pixels = _off_clear_layer(path, pixels, alpha)
    if len(pixels) == 1:
        return pixels[0].astype(np.int64)
    if pixels.max() > 255:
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


def _guess(found: Mapping[Path, list[Value]]) -> dict[Value, int]:
    holder = {value: path for path, values in [*found.items()][::-1] for value in values}
    values = sorted(holder, key=lambda v: (1, v[::-1]) if isinstance(v, tuple) else (0, v))

    def ambiguous(path: Path, cause: str) -> SkipnbError:
        return SkipnbError(f"{path} is ambiguous: {cause}. {_WAY_OUT}")

    if set(values) <= {0, 1, 255} and not any({1, 255} <= set(v) for v in found.values()):
        return {value: int(value != 0) for value in values}
    if len(values) > MOST_CLASSES:
        path = max(found, key=lambda path: len(found[path]))
        cause = f"it has {len(found[path])} different values, and the folder {len(values)}"
        raise ambiguous(path, f"{cause}, which suggests object numbers or smoothed edges")
    if 0 not in holder:
        raise ambiguous(holder[values[0]], f"no mask has a 0 for background, only {values}")
    small = [v for v in values[1:] if isinstance(v, int) and v < MOST_CLASSES]
    if len(small) == len(values) - 1:
        return {value: value for value in (0, *small)}
    if small:
        other = values[len(small) + 1]
        cause = f"it has the value {other}, while {small[0]} in {holder[small[0]].name}"
        raise ambiguous(holder[other], f"{cause} looks like a class number")
    for index, a in enumerate(values):
        for b in values[:index]:
            if np.abs(np.subtract(a, b)).max() < 8:
                raise ambiguous(holder[a], f"its value {a} is nearly {b}, as at a smoothed edge")
    return {value: index for index, value in enumerate(values)}


def _checked(classes: Mapping[Value, int], found: Mapping[Path, list[Value]]) -> dict[Value, int]:
    if not all(isinstance(index, Integral) and index >= 0 for index in classes.values()):
        raise OptionError(f"Classes are numbered from 0, not as in {dict(classes)}.")
    meaning = {_as_read(value): index for value, index in classes.items()}
    meaning |= {value: index for value, index in classes.items() if isinstance(value, Integral)}
    for path, values in found.items():
        if unknown := [value for value in values if value not in meaning]:
            raise SkipnbError(f"{path} has the value {unknown[0]}, which `classes` does not list.")
    return meaning


def _as_read(value: Value) -> Value:
    if isinstance(value, tuple):
        return value[0] if len(set(value)) == 1 else value
    return value if value % 257 else value // 257


def _value(code: int) -> Value:
    return (code >> 16 & 255, code >> 8 & 255, code & 255) if code & _COLOUR else code
