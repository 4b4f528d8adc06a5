"""Picture files as people have them, read without loss."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from skipnb.errors import SkipnbError

ENDINGS = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp")


def pictures_in(folder: Path | str) -> dict[str, Path]:
    """The folder's pictures by stem, in order. Hidden files and other files are passed over."""
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise SkipnbError(f"There is no folder {folder}.")
    found: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in ENDINGS and path.is_file() and not path.name.startswith("."):
            if path.stem in found:
                raise SkipnbError(f"{found[path.stem]} and {path.name} share a stem. Keep one.")
            found[path.stem] = path
    if not found:
        raise SkipnbError(f"{folder} holds no pictures ({', '.join(ENDINGS)}).")
    return dict(sorted(found.items()))


def read_image(path: Path | str) -> Tensor:
    """Read one picture file.

    Args:
        path: A PNG, JPEG, TIFF, BMP, GIF or WebP file. The shipped pictures are in the folder
            `skipnb.files.SAMPLES`.

    Returns:
        A float tensor (C, H, W), from 0 for black to 1 for white. C is 1 for grey and 3 for colour.
        A file of floating-point pixels keeps its values.
    """
    pixels, _ = read_pixels(Path(path))
    white = np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1
    return torch.from_numpy(np.ascontiguousarray(pixels, np.float32) / np.float32(white))


def count_pixels(path: Path) -> int:
    """From the header alone."""
    import tifffile
    from PIL import Image

    with _named_if_unreadable(path), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Pillow's own, about size
        if _is_tiff(path):
            with tifffile.TiffFile(path) as tiff:
                return tiff.pages.first.imagewidth * tiff.pages.first.imagelength
        with Image.open(path) as image:
            return image.width * image.height


def read_pixels(path: Path, *, mask: bool = False) -> tuple[np.ndarray, np.ndarray | None]:
    """The stored numbers, upright, as 1 or 3 channels × height × width; and the alpha, if any.

    A `mask` that is only *displayed* inverted keeps its stored values.
    """
    with _named_if_unreadable(path):
        pixels = _read_tiff(path, mask) if _is_tiff(path) else _read_other(path, mask)
        if not pixels.size:
            raise ValueError("it has no pixels")
    if pixels.dtype == bool:
        pixels = pixels.astype(np.uint8) * 255
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise SkipnbError(f"{path} holds NaN or infinite values.")
    pixels = np.moveaxis(np.atleast_3d(pixels), 2, 0)
    pixels, alpha = (pixels[:-1], pixels[-1]) if len(pixels) in (2, 4) else (pixels, None)
    grey = all(np.array_equal(channel, pixels[0]) for channel in pixels[1:])
    return pixels[:1] if grey else pixels, alpha


@contextmanager
def _named_if_unreadable(path: Path) -> Iterator[None]:
    try:
        yield
    except SkipnbError:
        raise
    except Exception as error:  # each decoder has errors of its own
        raise SkipnbError(f"{path} cannot be read as a picture: {error}") from error


def _is_tiff(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) in (b"II", b"MM")


def _read_other(path: Path, mask: bool) -> np.ndarray:
    from PIL import Image

    with Image.open(path) as image:
        # A phone's JPEG may carry a preview as a second frame.
        if image.format != "MPO" and (frames := getattr(image, "n_frames", 1)) > 1:
            raise _not_one_picture(path, f"{frames} frames")
        if image.format == "PNG" and image.mode in ("RGB", "RGBA", "LA"):
            import imagecodecs  # Pillow would cut 16-bit colour down to 8 bits

            pixels = imagecodecs.png_decode(path.read_bytes())
        elif image.mode in ("1", "L", "I", "I;16", "F", "RGB") and not (
            image.mode == "L" and "transparency" in image.info
        ):
            pixels = np.asarray(
                image, np.uint16 if (image.format, image.mode) == ("PPM", "I") else None
            )
        else:
            pixels = np.asarray(image.convert("RGBA"))
            if mask and image.mode == "P":
                pixels = _labels_or_colours(path, np.asarray(image), pixels)
        with suppress(SyntaxError):  # what Pillow raises for damaged tags, which viewers ignore
            pixels = _upright(pixels, image.getexif().get(_ORIENTATION, 1))
        return pixels


def _read_tiff(path: Path, mask: bool) -> np.ndarray:
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        page, kind = tiff.pages.first, tifffile.PHOTOMETRIC
        if (pages := sum(not getattr(p, "is_reduced", False) for p in tiff.pages)) > 1:
            raise _not_one_picture(path, f"{pages} pages")
        pixels = page.asarray()
        if page.axes.startswith("S"):
            pixels = np.moveaxis(pixels, 0, 2)
        if page.photometric == kind.PALETTE and page.colormap is not None:
            palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
            shown = palette.astype(np.uint8)[pixels]
            pixels = _labels_or_colours(path, pixels, shown) if mask else shown
        elif page.photometric == kind.MINISWHITE and pixels.dtype.kind in "bu" and not mask:
            pixels = ~pixels
        elif page.photometric == kind.SEPARATED:
            return _read_other(path, mask)
        colours = 3 if page.photometric in (kind.RGB, kind.YCBCR) else 1
        has_alpha = any(page.extrasamples)
        if page.samplesperpixel not in (1, 3, colours + has_alpha):
            raise _not_one_picture(path, f"{page.samplesperpixel} channels")
        return _upright(pixels, page.tags.valueof(_ORIENTATION, 1))


def _labels_or_colours(path: Path, indices: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """A palette's order is often an accident, so a mask means its colours, where those can do."""
    used, first = np.unique(indices, return_index=True)
    colours = shown.reshape(indices.size, -1)[first]
    if len(np.unique(colours, axis=0)) < len(used):
        raise SkipnbError(f"{path} gives two labels one colour in its palette. Save it as grey.")
    inverted = used[0] == 0 and (colours[:, :3] == 255 - used[:, None]).all() and used[-1] > 0
    return indices if inverted else shown  # ImageJ's way of drawing the foreground black


def is_turned(path: Path) -> bool:
    """Whether a tag makes viewers, and `read_pixels`, turn or mirror the stored pixels."""
    from PIL import Image

    with suppress(OSError, SyntaxError, Image.DecompressionBombError), Image.open(path) as image:
        return image.getexif().get(_ORIENTATION, 1) in range(2, 9)
    return False


_ORIENTATION = 274  # the tag's number, in EXIF and TIFF alike


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    flips = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}
    return np.flip(pixels, flips.get(orientation, ()))


def _not_one_picture(path: Path, what: str) -> SkipnbError:
    return SkipnbError(f"{path} has {what}. Save each grey or RGB picture in a file of its own.")
