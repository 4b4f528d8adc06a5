"""A reader's labelled images, prepared once and kept under a name made from their content.

Records then name their data as they name the book's sets, changed files mean new runs, and the same
pictures give the same runs however they were stored.
"""

import hashlib
import io
import json
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from skipnb import limits
from skipnb.datasets.names import composed, key, some
from skipnb.datasets.own.arrays import read_arrays
from skipnb.datasets.own.folders import read_files
from skipnb.datasets.own.levels import SIDE, Example, Scale, resized
from skipnb.datasets.own.tables import TABLES
from skipnb.datasets.sources import Arrays
from skipnb.errors import SkipnbError, require_counts
from skipnb.files import downloads_folder, write_atomically

FORMAT = 1
TEST_SHARE = 0.2
_GOLDEN_RATIO = 1.618034


@dataclass(frozen=True, repr=False)
class OwnImages:
    """What `from_files` found.

    Args:
        name: The name of the data set, for `Data`, `load` and `fit`.
        classes: Their names, in the order of their indices.
        channels: 1 for grey, 3 for colour.
        side: Of the prepared images, in pixels.
        train, test: How many images each part has.
        passed_over: What was there, and was not read.
        notes: What to know before trusting a test error.
    """

    name: str
    classes: tuple[str, ...]
    channels: int
    side: int
    train: int
    test: int
    passed_over: tuple[str, ...]
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        kind = "grey" if self.channels == 1 else "colour"
        others = f"; passed over {some(self.passed_over)}" if self.passed_over else ""
        found = (
            f"{self.name}: {self.train:,} training and {self.test:,} test images, {kind}, "
            f"{self.side}×{self.side}; {len(self.classes)} classes ({some(self.classes)}){others}."
        )
        return "\n".join([found, *self.notes])


def from_files(
    path: Path | str, *, side: int = SIDE, parts: Sequence[str] | None = None, progress: bool = True
) -> OwnImages:
    """Prepare your own images as a data set.

    Args:
        path: A folder or zip with one subfolder a class, or with a CSV table of labels; that
            table; or an .npz of images and labels.
        side: Larger pictures are shrunk to side×side pixels.
        parts: Only if asked for: the names of the training and the test folder, or () to say that
            the folders are classes.
        progress: Whether to show a bar.
    """
    require_counts(side=side)
    path = Path(path).expanduser()
    if not path.exists():
        raise SkipnbError(f"There is no folder or file {path}.")
    files = path.is_dir() or path.suffix.lower() in TABLES or _is_zip_of_files(path)
    found = read_files(path, side, parts, progress=progress) if files else read_arrays(path, side)
    examples = _spelled_alike(found.examples)
    classes = sorted({example.label for example in examples}, key=_numbers_first)
    if len(classes) < 2:
        raise SkipnbError(f"{path} has only the class {classes[0]}. It needs two or more.")
    limits.require_within(path, len(classes), limits.CLASSES, "classes")
    channels = max(len(example.pixels) for example in examples)
    side = min(side, max(max(example.pixels.shape[1:]) for example in examples))

    arrays = {"format": np.array(FORMAT)}
    for split, ranked in _split(path, examples, classes).items():
        shape = channels, side, side
        images = [np.broadcast_to(resized(e.pixels, side), shape) for _, e in ranked]
        arrays[f"{split}_images"] = np.ascontiguousarray(images, "<u2")
        arrays[f"{split}_labels"] = np.array([index for index, _ in ranked], "<i8")
    if len(arrays["test_labels"]) < 2:
        raise SkipnbError(f"{path} has only one test image, and needs two or more.")
    name = f"own-{_digest(*arrays.values()).hex()[:16]}"
    np.savez(content := io.BytesIO(), **arrays, scales=json.dumps(found.scales))  # type: ignore[arg-type]
    write_atomically(_path(name), content.getvalue())
    counts = len(arrays["train_labels"]), len(arrays["test_labels"])
    notes = *found.notes, *_notes(arrays)
    return OwnImages(name, tuple(classes), channels, side, *counts, tuple(found.passed_over), notes)


def is_own(name: object) -> bool:
    return isinstance(name, str) and bool(re.fullmatch("own-[0-9a-f]{16}", name))


def read_own(name: str, split: str) -> Arrays:
    images, labels = _stored(name, f"{split}_images", f"{split}_labels")
    return images, labels


def own_scales(name: str) -> dict[str, Scale]:
    """What was black and white in the reader's files. An older copy does not say."""
    return json.loads(str(_stored(name, "scales")[0]))


def _stored(name: str, *wanted: str) -> list[np.ndarray]:
    path = _path(name)
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            if (version := stored["format"].tolist()) == FORMAT:
                return [
                    stored.get(n, np.array("{}")) if n == "scales" else stored[n] for n in wanted
                ]
    except Exception as error:  # zip, zlib and NumPy each have errors of their own
        raise SkipnbError(
            f"{path}, the prepared copy of your images, is missing or damaged. Give the same "
            "images to --data or from_files on this machine, to make it again."
        ) from error
    raise SkipnbError(f"{path} has format {version}; this skipnb reads format {FORMAT}.")


def _is_zip_of_files(path: Path) -> bool:
    with (
        suppress(Exception),
        zipfile.ZipFile(path) as archive,
    ):  # else `read_arrays` names the fault
        return path.suffix != ".npz" and not all(n.endswith(".npy") for n in archive.namelist())
    return False


def _spelled_alike(examples: list[Example]) -> list[Example]:
    """Cat and cat are one class, named as is usual in training. A and a, or Aa and AA, are two."""
    counts = Counter((e.split == "test", composed(e.label)) for e in examples)
    usual = {key(name): name for _, name in sorted(counts, key=lambda c: (-c[0], counts[c], c))}
    names = (composed(example.label) for example in examples)
    return [
        replace(e, label=usual[key(n)] if n[2:] else n)
        for e, n in zip(examples, names, strict=True)
    ]


def _split(
    path: Path, examples: list[Example], classes: list[str]
) -> dict[str, list[tuple[int, Example]]]:
    """Each split's class indices and examples, in an order that depends on the pixels alone."""
    # Copies of one picture stay together, or a test image could be a training image too.
    copies: dict[str, dict[bytes, list[Example]]] = {name: defaultdict(list) for name in classes}
    for example in examples:
        copies[example.label][_digest(example.pixels)].append(example)
    ranked: dict[str, list[tuple[float, int, Example]]] = {"train": [], "test": []}
    for index, name in enumerate(classes):
        groups = [group for _, group in sorted(copies[name].items())]
        held_out = max(1, round(TEST_SHARE * len(groups)))
        parts: dict[str, list[Example]] = {"train": [], "test": []}
        for place, group in enumerate(groups):
            for example in group:
                parts[example.split or ("test" if place < held_out else "train")].append(example)
        if not parts["train"]:
            cause = "Its pictures are all alike, and one is needed for testing"
            if examples[0].split:
                known = sorted({e.label for e in examples if e.split == "train"})
                cause = f"It is only in the test part; the training part has {some(known)}"
            raise SkipnbError(f"The class {name!r} in {path} has no picture to train on. {cause}.")
        # Spread out, each class from its own start, so that the first so many are a fair sample.
        start = index * _GOLDEN_RATIO % 1
        for split, part in parts.items():
            ranked[split] += [((n + start) / len(part), index, e) for n, e in enumerate(part)]
    return {
        split: [(index, example) for _, index, example in sorted(rows, key=lambda row: row[:2])]
        for split, rows in ranked.items()
    }


def _notes(arrays: dict[str, np.ndarray]) -> Iterator[str]:
    counts = np.bincount(arrays["test_labels"], minlength=arrays["train_labels"].max() + 1)
    guessing = 1 - counts.max() / counts.sum()
    yield f"Always guessing the largest class gives {guessing:.1%} test error."
    if not counts.all():
        yield f"Only {np.count_nonzero(counts)} of the classes have test images."
    trained = set(map(_digest, arrays["train_images"]))
    if shared := sum(_digest(image) in trained for image in arrays["test_images"]):
        yield f"{shared:,} of the test images are also training images."


def _digest(*arrays: np.ndarray) -> bytes:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(str(array.shape).encode() + array.tobytes())
    return digest.digest()


def _numbers_first(name: str) -> tuple[bool, int, str]:
    """So that the folders 2 and 10 stand in the order of the labels 2 and 10."""
    number = re.fullmatch("-?[0-9]{1,30}", name)
    return not number, int(name) if number else 0, name


def _path(name: str) -> Path:
    return downloads_folder() / "own" / f"{name}.npz"
