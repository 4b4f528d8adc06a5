"""Predict a mask for every picture in a folder."""

import io
from pathlib import Path

import numpy as np
from torch import nn

from skipnb.datasets.pairing import pictures_in
from skipnb.datasets.pictures import read_picture
from skipnb.errors import SkipnbError
from skipnb.files import write_atomically
from skipnb.progress import progress_bar
from skipnb.segmentation.own import as_segmenter
from skipnb.segmentation.tiles import TILE, answers


def write_masks(
    model: nn.Module,
    images_dir: Path | str,
    out_dir: Path | str,
    *,
    tile: int = TILE,
    rotations: bool = False,
    overwrite: bool = False,
    progress: bool = True,
) -> list[Path]:
    """Predict a mask for every picture in a folder, and save each as STEM.png.

    Memory holds one file's stored pixels, a byte a pixel for the mask, and one tile's activations.

    Args:
        model: As for `predict`.
        images_dir: The folder of pictures.
        out_dir: Another folder, for the masks.
        tile: As for `predict`.
        rotations: As for `predict`.
        overwrite: Whether masks that are already there may be replaced.
        progress: Whether to show a progress bar.

    Returns:
        The files written. They hold 0 and 255 for two classes, and class numbers for more.
    """
    from PIL import Image

    pictures, out_dir = pictures_in(images_dir), Path(out_dir).expanduser()
    if out_dir.is_dir() and out_dir.samefile(Path(images_dir).expanduser()):
        raise SkipnbError(f"The masks would replace the images in {out_dir}. Choose a new folder.")
    targets = [out_dir / f"{stem}.png" for stem in pictures]
    if not overwrite and (taken := next((t for t in targets if t.exists()), None)):
        raise SkipnbError(f"{taken} exists. Choose a new folder, or give overwrite=True.")
    with progress_bar("masks", len(targets), show=progress, unit="image") as bar:
        for path, target in zip(pictures.values(), targets, strict=True):
            pixels = _fitted(path, as_segmenter(model).in_channels)
            mask = np.empty(pixels.shape[1:], np.uint8)
            for place, part in answers(model, pixels, tile, rotations):
                if not part.isfinite().all():
                    raise SkipnbError("The network answers NaN. Train it again, at a lower lr.")
                if len(part) > 256:
                    raise SkipnbError(f"A PNG mask holds 256 classes, not {len(part)}.")
                mask[place] = part.max(0).indices.numpy() * (255 if len(part) == 2 else 1)
            Image.fromarray(mask).save(buffer := io.BytesIO(), "PNG")
            write_atomically(target, buffer.getvalue())
            bar.update()
    return targets


def _fitted(path: Path, channels: int) -> np.ndarray:
    pixels = read_picture(path).pixels
    if len(pixels) not in (1, channels):
        raise SkipnbError(f"{path} is in colour, and this network takes {channels} channel(s).")
    return np.broadcast_to(pixels, (channels, *pixels.shape[1:]))
