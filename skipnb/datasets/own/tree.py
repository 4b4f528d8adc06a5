"""What a folder or a zip holds."""

import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path, PurePath

from skipnb import limits
from skipnb.datasets import pictures
from skipnb.datasets.pictures import File
from skipnb.errors import SkipnbError

ENDINGS = (*pictures.ENDINGS, ".jfif", ".avif", ".pgm", ".ppm")
TOP = PurePath()
_LITTER = ("__macosx", "__pycache__", "thumbs.db", "desktop.ini", "@eadir")


class Tree:
    """Files and folders are known by their places: their paths from the `root`."""

    def __init__(self, root: Path) -> None:
        try:
            entries = dict(islice(_walk(root) if root.is_dir() else _unzip(root), limits.FILES + 1))
        except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile) as error:
            cause = (
                "its names are not UTF-8. Unpack it" if isinstance(error, UnicodeError) else error
            )
            raise SkipnbError(f"{root} cannot be listed: {cause}.") from error
        limits.require_within(root, len(entries), limits.FILES, "files or more")
        self.root = root
        self.files = {place: file for place, file in sorted(entries.items()) if file}
        self.below: dict[PurePath, list[PurePath]] = defaultdict(list)  # files, at any depth
        for place in self.files:
            for folder in place.parents:
                self.below[folder].append(place)
        self.folders: dict[PurePath, list[PurePath]] = defaultdict(list)
        for folder in sorted({*entries, *self.below} - {*self.files, TOP}):
            self.folders[folder.parent].append(folder)

    def pictures(self, folder: PurePath) -> list[PurePath]:
        return [place for place in self.below[folder] if place.suffix.lower() in ENDINGS]

    def passed_over(self, used: Iterable[PurePath]) -> list[str]:
        """A folder stands for all that is in it."""
        reached = {place for file in used for place in (file, *file.parents)}
        places = [*self.files, *(folder for inner in self.folders.values() for folder in inner)]
        return [str(p) for p in sorted(places) if p not in reached and p.parent in reached]


def _shown(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in _LITTER


def _walk(root: Path, place: PurePath = TOP) -> Iterator[tuple[PurePath, File | None]]:
    for path in (path for path in (root / place).iterdir() if _shown(path.name)):
        # A link to a folder that it lies in would never end.
        loops = path.is_symlink() and any(
            above.resolve() == path.resolve() for above in path.parents
        )
        yield place / path.name, None if path.is_dir() and not loops else path
        if path.is_dir() and not loops:
            yield from _walk(root, place / path.name)


def _unzip(path: Path) -> Iterator[tuple[PurePath, File | None]]:
    """Nothing is unpacked to disk. macOS writes names in UTF-8 without saying so."""
    top = zipfile.Path(archive := zipfile.ZipFile(path, metadata_encoding="utf-8"))
    for member in archive.infolist():
        name, file = member.filename.replace("\\", "/"), zipfile.Path(top.root, member.filename)
        limits.require_within(file, member.file_size, limits.BYTES, "bytes when unpacked")
        if all(map(_shown, (place := PurePath(name.lstrip("/"))).parts)):
            yield place, None if name.endswith("/") else file
