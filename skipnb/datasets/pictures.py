"""Picture files as people have them, read without loss."""

import os
import warnings
import zipfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from skipnb import limits
from skipnb.errors import SkipnbError
from skipnb.progress import progress_bar

ENDINGS = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp")
File = Path | zipfile.Path
_ORIENTATION, _NO_DATA = 274, 42113  # the numbers of tags
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Picture:
    pixels: np.ndarray  # the stored numbers, upright, as 1 or 3 channels × height × width
    alpha: np.ndarray | None
    indices: np.ndarray | None  # into the palette, if there is one
    turned: bool  # by an orientation tag
    no_data: float | None  # the value that marks a gap, if any pixel has it


def read_image(path: Path | str) -> Tensor:
    """Read one picture file.

    Args:
        path: A PNG, JPEG, TIFF, BMP, GIF or WebP file. The shipped pictures are in the folder
            `skipnb.files.SAMPLES`.

    Returns:
        A float tensor (C, H, W), from 0 for black to 1 for white. C is 1 for grey and 3 for colour.
        A file of floating-point pixels keeps its values.
    """
    return as_tensor(read_picture(Path(path)).pixels)


def as_tensor(pixels: np.ndarray) -> Tensor:
    white = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1
    return torch.from_numpy(np.ascontiguousarray(pixels, np.float32) / np.float32(white))


def read_all(
    read: Callable[[Any], _Result], files: Sequence[File], *, progress: bool
) -> list[_Result]:
    """`read` of each file. One error names all that fail."""

    def attempt(file: File) -> _Result | SkipnbError:
        try:
            return read(file)
        except SkipnbError as error:
            return error

    results: list[Any] = []
    bar = progress_bar("reading", len(files), show=progress, unit="picture", delay=1)
    with bar, warnings.catch_warnings(), ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        warnings.filterwarnings("ignore", module="PIL")  # about metadata, which we do not use
        for result in pool.map(attempt, files):
            results.append(result)
            bar.update()
    if errors := [str(result) for result in results if isinstance(result, SkipnbError)]:
        raise SkipnbError("\n".join(errors))
    return results


def require_pixels(file: File, limit: int) -> int:
    """Their number, from the header alone. A damaged file has none, and is named when read."""
    import tifffile
    from PIL import Image

    count = 0
    with suppress(Exception), warnings.catch_warnings(action="ignore"), file.open("rb") as stream:
        if _is_tiff(stream):
            page = tifffile.TiffFile(stream).pages.first
            count = int(page.imagewidth) * int(page.imagelength)
        else:
            count = int(np.prod(Image.open(stream).size))
    limits.require_within(file, count, limit, "pixels")
    return count


def read_picture(file: File, *, mask: bool = False) -> Picture:
    """A `mask` may have gaps, and keeps its stored values if it is only *displayed* inverted."""
    try:
        with file.open("rb") as stream:
            read = _read_tiff if _is_tiff(stream) else _read_other
            pixels, indices, tags = read(stream, mask)
        pixels, gap = _upright(pixels, tags), np.float64(tags.get(_NO_DATA) or "nan")
        if not pixels.size:
            raise ValueError("it has no pixels")
    except Exception as error:  # each decoder has errors of its own
        cause = "its format is unknown" if "cannot identify" in str(error) else error
        raise SkipnbError(f"{file} cannot be read as a picture: {cause}.") from error
    if pixels.dtype == bool:
        pixels = pixels.astype(np.uint8) * 255
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise SkipnbError(f"{file} holds NaN or infinite values.")
    # The tag is text, and may be rounded.
    no_data = float(gap) if np.isfinite(gap) and np.isclose(pixels, gap, 1e-5, 0).any() else None
    if no_data is not None and not mask:
        raise SkipnbError(f"{file} has pixels of its no-data value, {gap:g}. Fill or crop them.")
    pixels = np.moveaxis(np.atleast_3d(pixels), 2, 0)
    pixels, alpha = (pixels[:-1], pixels[-1]) if len(pixels) in (2, 4) else (pixels, None)
    grey = all(np.array_equal(channel, pixels[0]) for channel in pixels[1:])
    indices = None if indices is None else _upright(indices, tags)
    turned = tags.get(_ORIENTATION) in range(2, 9)
    return Picture(pixels[:1] if grey else pixels, alpha, indices, turned, no_data)


def is_alpha(band: np.ndarray) -> bool:
    """Writers call any fourth band alpha. A real one is mostly either clear or at its highest."""
    return bool(((band == 0) | (band == band.max())).mean() >= 0.5)


_Decoded = tuple[np.ndarray, np.ndarray | None, dict[int, Any]]  # pixels, indices and tags


def _is_tiff(stream: IO[bytes]) -> bool:
    start = stream.read(2)
    stream.seek(0)
    return start in (b"II", b"MM")


def _read_other(stream: IO[bytes], mask: bool) -> _Decoded:
    from PIL import Image

    image, indices, tags = Image.open(stream), None, {}
    # A phone's JPEG may carry a preview as a second frame.
    if image.format != "MPO" and (frames := getattr(image, "n_frames", 1)) > 1:
        raise ValueError(f"it has {frames} frames. Save each in a file of its own")
    if image.format == "PNG" and image.mode in ("RGB", "RGBA", "LA"):
        import imagecodecs  # Pillow would cut 16-bit colour down to 8 bits

        stream.seek(0)
        pixels = imagecodecs.png_decode(stream.read())
    elif image.mode in ("1", "I", "I;16", "F", "RGB") or (
        image.mode == "L" and not image.has_transparency_data
    ):
        pixels = np.asarray(
            image, np.uint16 if (image.format, image.mode) == ("PPM", "I") else None
        )
    else:
        pixels = np.asarray(image.convert("RGBA"))
        # The stock palette of `convert("P")` numbers colours, not classes.
        if (
            image.mode == "P"
            and image.getpalette() != Image.new("RGB", (1, 1)).convert("P").getpalette()
        ):
            indices = np.asarray(image)
    with suppress(SyntaxError):  # what Pillow raises for damaged tags, which viewers ignore
        tags = {} if image.format == "TIFF" else dict(image.getexif())  # a TIFF comes upright
    return pixels, indices, tags


def _read_tiff(stream: IO[bytes], mask: bool) -> _Decoded:
    import tifffile

    tiff = tifffile.TiffFile(stream)
    page, series, indices = tiff.pages.first, tiff.series[0], None
    space, pages = (
        tifffile.PHOTOMETRIC(page.photometric).name,
        [p for p in tiff.pages if not getattr(p, "is_reduced", False)],
    )
    limits.require_within("it", page.imagewidth * page.imagelength, limits.PIXELS, "pixels")
    channels = series.axes == "CYX" and series.shape[0] == len(pages) == 3
    if not channels and (len(pages) > 1 or series.is_truncated or page.imagedepth > 1):
        raise ValueError(
            f"it is a stack of {len(pages)} pages ({series.axes}, {series.shape}). Save each grey "
            "or three-channel picture in a file of its own"
        )
    if space in ("SEPARATED", "CIELAB"):
        stream.seek(0)
        return _read_other(stream, mask)
    # The decoder of JPEG gives RGB.
    space = "RGB" if space == "YCBCR" and page.compression in (6, 7) else space
    invertible = space == "MINISWHITE" and (mask or np.dtype(page.dtype).kind != "f")
    if space not in ("MINISBLACK", "PALETTE", "RGB") and not invertible:
        raise ValueError(f"its colour space is {space}. Save it as plain grey or RGB")
    pixels = series.asarray() if channels else page.asarray()
    pixels = np.moveaxis(pixels, 0, 2) if channels or page.axes.startswith("S") else pixels
    bands, colours = page.samplesperpixel, 3 if space == "RGB" else 1
    alpha = bands == colours + 1 and any(page.extrasamples) and is_alpha(pixels[..., -1])
    if bands not in (1, 3) and not alpha:
        raise ValueError(f"it has {bands} bands, and the last is no alpha. Save one or three")
    if alpha and page.extrasamples[0] == tifffile.EXTRASAMPLE.ASSOCALPHA:  # premultiplied
        opacity = as_tensor(pixels[..., -1:]).numpy()
        pixels[..., :-1] = np.minimum(pixels[..., :-1], pixels[..., -1:]) / np.maximum(
            opacity, 1e-9
        )
    if space == "PALETTE" and page.colormap is not None:
        palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        indices, pixels = pixels, palette.astype(np.uint8)[pixels]
    elif space == "MINISWHITE" and not mask:
        pixels = ~pixels
    return pixels, indices, {tag: page.tags.valueof(tag) for tag in (_ORIENTATION, _NO_DATA)}


def _upright(pixels: np.ndarray, tags: dict[int, Any]) -> np.ndarray:
    orientation = tags.get(_ORIENTATION) or 1
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    flips = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}
    return np.flip(pixels, flips.get(orientation, ()))
