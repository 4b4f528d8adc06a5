"""A reader's folder with one subfolder a class."""

import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from skipnb.datasets import labelled
from skipnb.datasets.labelled import Example, require_within
from skipnb.datasets.layouts import class_folders, visible
from skipnb.datasets.pictures import ENDINGS, count_pixels, read_pixels
from skipnb.errors import SkipnbError
from skipnb.progress import progress_bar

_ENDINGS = (*ENDINGS, ".jfif", ".avif", ".pgm", ".ppm")


def read_class_folders(root: Path, *, progress: bool) -> tuple[list[Example], list[str]]:
    """The examples, and the names of what was passed over."""
    folders, entries, passed_over = class_folders(root), [], []
    for folder, split in folders.items():
        files = _files_under(folder)
        pictures = [path for path in files if path.suffix.lower() in _ENDINGS]
        if not pictures:
            others = f", only such files as {files[0].name}" if files else ""
            raise SkipnbError(
                f"The class {folder} is empty: it has no pictures ({', '.join(_ENDINGS)}){others}."
            )
        entries += [(path, folder.name, split) for path in pictures]
        passed_over += [path for path in files if path.suffix.lower() not in _ENDINGS]
    above = {
        parent for folder in folders for parent in folder.parents if parent.is_relative_to(root)
    }
    beside = {path for parent in above for path in visible(parent)}
    passed_over += sorted(beside - above - folders.keys())
    require_within(root, len(entries), labelled.MOST_IMAGES, "pictures")
    # Headers first, so that most bad files are named before the long wait for decoding.
    for path, _, _ in entries:
        require_within(path, count_pixels(path), labelled.MOST_PIXELS, "pixels")

    examples = []
    bar = progress_bar("reading", len(entries), show=progress, unit="picture", delay=1)
    with bar, ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")  # about metadata, which we do not use
        for found in pool.map(lambda entry: read_example(*entry), entries):
            examples.append(found)
            bar.update()
    return examples, [str(path.relative_to(root)) for path in passed_over]


def _files_under(folder: Path) -> list[Path]:
    """Links to folders are listed as files, and so passed over, since they can form a loop."""
    return [
        file
        for path in visible(folder)
        for file in (_files_under(path) if path.is_dir() and not path.is_symlink() else [path])
    ]


def read_example(path: Path, label: str, split: str | None) -> Example:
    pixels, alpha = read_pixels(path)
    white = labelled.white_of(pixels.dtype, pixels.min(), pixels.max())
    if white is None:
        raise SkipnbError(
            f"{path} has values from {pixels.min():g} to {pixels.max():g}, so what is black and "
            "what is white is unclear. Save it with 8 or 16 bits, or with values from 0 to 1."
        )
    planes = pixels if alpha is None else np.concatenate([pixels, alpha[None]])
    return labelled.example(labelled.to_levels(planes, 0, white), label, split)
