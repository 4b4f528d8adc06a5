"""A reader's picture files, labelled by their folders or by a table."""

import hashlib
import io
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np

from skipnb import limits
from skipnb.datasets.names import some
from skipnb.datasets.own.layouts import by_folder, refuse_twins
from skipnb.datasets.own.levels import (
    Example,
    Found,
    Scale,
    Span,
    dim_ones,
    scale_of,
    scales_of,
    shrunk,
    span_of,
)
from skipnb.datasets.own.tables import TABLES, by_table
from skipnb.datasets.own.tree import Tree
from skipnb.datasets.pictures import File, read_all, read_picture, require_pixels
from skipnb.errors import SkipnbError
from skipnb.files import downloads_folder, write_atomically

_WORTH_KEEPING = 250_000  # pixels: a smaller picture is decoded as quickly as its copy is read
_KEPT_FORMAT = 1  # part of each copy's name, so raise it when decoding changes


class Small(NamedTuple):
    pixels: np.ndarray
    span: Span
    flatness: float  # the share of pixels that equal their neighbour, or 1 if it has few values


def read_files(path: Path, side: int, parts: Sequence[str] | None, *, progress: bool) -> Found:
    """`path` is a folder, a zip, or a table that lies beside or above its pictures."""
    is_table = path.suffix.lower() in TABLES and path.is_file()
    tree = Tree(path.parent if is_table else path)
    tables = (
        [PurePath(path.name)] if is_table else [p for p in tree.files if p.suffix.lower() in TABLES]
    )
    labels, notes = ({}, []) if is_table else by_folder(tree, parts)
    if labels and tables:
        notes.append(f"The folders gave the classes. To use {some(tables)}, give its path.")
    labels, tables = (labels, []) if labels else by_table(tree, tables)
    if not labels:
        raise SkipnbError(
            f"{path} has no classes. It needs two or more: a subfolder of pictures for each, also "
            "within the parts of a split, or a CSV table of file names and labels."
        )
    limits.require_within(path, len(labels), limits.IMAGES, "pictures")
    limits.require_within(path, len(labels) * side**2, limits.PIXELS, f"pixels at side={side}")
    files = [tree.files[place] for place in labels]
    sizes = {str(file): require_pixels(file, limits.PIXELS_TO_CLASSIFY) for file in files}

    def read(file: File, scale: Scale | None = None) -> Small:
        return (_kept if sizes[str(file)] > _WORTH_KEEPING else read_small)(file, side, scale)

    smalls = dict(zip(sizes, read_all(read, files, progress=progress), strict=True))
    if not tables and parts is None:
        refuse_twins(
            tree, {p: small.flatness for p, small in zip(labels, smalls.values(), strict=True)}
        )
    # Only now is the set's scale known. A file that would have had another is read again.
    scales = scales_of(spans := {name: small.span for name, small in smalls.items()})
    notes += dim_ones(spans, scales)
    wanted = {name: scales[small.span.kind] for name, small in smalls.items()}
    again = [file for file in files if scale_of([smalls[str(file)].span]) != wanted[str(file)]]
    redone = read_all(lambda file: read(file, wanted[str(file)]), again, progress=progress)
    smalls |= zip(map(str, again), redone, strict=True)
    examples = [
        Example(s.pixels, *label) for s, label in zip(smalls.values(), labels.values(), strict=True)
    ]
    return Found(examples, scales, tree.passed_over([*labels, *tables]), notes)


def read_small(file: File, side: int, scale: Scale | None) -> Small:
    picture = read_picture(file)
    span, rows = span_of(picture.pixels), picture.pixels[:, :: 1 + picture.pixels.shape[1] // 32]
    flatness = 1 if len(np.unique(rows)) <= 32 else (rows == np.roll(rows, 1, 2)).all(0).mean()
    pixels = shrunk(picture.pixels, picture.alpha, scale or scale_of([span]), side)
    return Small(pixels, span, float(flatness))


def _kept(file: File, side: int, scale: Scale | None) -> Small:
    """`read_small`, remembered by the file's content. A damaged copy is simply made again."""
    path = None
    with suppress(Exception):  # zip, zlib and NumPy each have errors of their own
        digest = hashlib.sha256(f"{_KEPT_FORMAT} {side} {scale}".encode() + file.read_bytes())
        path = downloads_folder() / "own" / "decoded" / f"{digest.hexdigest()[:32]}.npz"
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as kept:
            low, high, flatness = kept["numbers"].tolist()
            return Small(kept["pixels"], Span(str(kept["kind"]), low, high), flatness)
    small = pixels, (kind, low, high), flatness = read_small(file, side, scale)
    np.savez(content := io.BytesIO(), pixels=pixels, kind=kind, numbers=[low, high, flatness])
    if path:
        write_atomically(path, content.getvalue())
    return small
