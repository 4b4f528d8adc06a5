"""A folder of records, loose or packed, and its neighbours, whose runs it may borrow."""

import io
import lzma
import tarfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

from skipnb.errors import SkipnbError
from skipnb.files import write_atomically
from skipnb.training.config import Config
from skipnb.training.records import Record
from skipnb.training.storage.naming import name_of
from skipnb.training.storage.record_files import parse

PACK = "records.tar.xz"
SHARED = "shared"
SCALES = ("live", "laptop", "reference", "paper")  # a study's records are in ROOT/NAME/SCALE


@dataclass(frozen=True)
class Store:
    """`root` is the results folder that `folder` lies in.

    With `keeps_networks`, every trained network is also kept in the root's shared folder, so that
    it can be measured again.
    """

    folder: Path
    root: Path
    keeps_networks: bool = False

    @property
    def shared(self) -> "Store":
        return Store(self.root / SHARED, self.root)

    def has(self, config: Config) -> bool:
        return self._path(config) is not None

    def find(self, config: Config) -> Record | None:
        """The record of this configuration, however either is spelled."""
        if (path := self._path(config)) is None:
            return None
        record = Record(**parse(_reader(path), path))
        if record.config != config:
            raise SkipnbError(
                f"{path} holds another configuration than its name says. Move it away."
            )
        return replace(record, config=config)

    def _path(self, config: Config) -> Path | None:
        packed = _unpacked(self.folder)
        for name in (f"{config.name}.json", f"{name_of(config, as_typed=True)}.json"):
            if name in packed or (self.folder / name).exists():
                return self.folder / name
        return next((path for path, held in _alike(self.folder, config) if held == config), None)

    def __getitem__(self, config: Config) -> Record:
        record = self.find(config)
        if record is None:
            raise SkipnbError(f"{self.folder} has no record of {config.name}.")
        return record

    def trained_alike(self, config: Config) -> Iterator[Record]:
        """The root's records that differ from `config` only in what they measure and keep."""
        training = config.training
        studies = (folder for scale in SCALES for folder in self.root.glob(f"*/{scale}"))
        for folder in dict.fromkeys([self.folder, self.shared.folder, *sorted(studies)]):
            for path, held in _alike(folder, config):
                if held.training == training:
                    yield replace(Record(**parse(_reader(path), path)), config=_like(config, held))

    def add(self, records: Iterable[Record]) -> None:
        """Save those that are missing. A record that exists is never replaced."""
        for record in records:
            if record.weights and not record.config.keep_weights:
                self.shared.add([replace(record, config=replace(record.config, keep_weights=True))])
                record = replace(record, weights=None)
            if not self.has(record.config):
                record.save(self.folder)


def pack(folder: Path) -> None:
    """Move a folder's loose records into its archive, byte for byte. Weights stay beside it."""
    loose = list(folder.glob("*.json"))
    if not loose:
        return
    for path in loose:
        Record.load(path)  # a damaged one must not be sealed in
    members = {path.name: path.read_bytes() for path in loose} | _unpacked(folder)
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:xz") as archive:
        for name, text in sorted(members.items()):
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text))
    write_atomically(folder / PACK, content.getvalue())
    for path in loose:
        if path.read_bytes() == members[path.name]:
            path.unlink()


def names(folder: Path, prefix: str = "") -> list[str]:
    """The file names of a folder's records, loose or packed."""
    loose = (path.name for path in folder.glob(f"{prefix}*.json"))
    return sorted({*loose, *(name for name in _unpacked(folder) if name.startswith(prefix))})


def _like(config: Config, held: Config) -> Config:
    """`held`, with the reader's code, which only `config` carries."""
    return replace(held, model=config.model, options=config.options)


def _alike(folder: Path, config: Config) -> Iterator[tuple[Path, Config]]:
    """The records of this model, depth and seed. A damaged one is named by whoever asks for it."""
    for name in names(folder, prefix=config.name.rpartition("-")[0] + "-"):
        with suppress(SkipnbError, OSError):
            yield folder / name, _config_in(_reader(folder / name)())


@lru_cache(maxsize=256)
def _config_in(content: bytes) -> Config:
    return parse(lambda: content, Path("record.json"))["config"]


def _reader(path: Path) -> Callable[[], bytes]:
    return (
        path.read_bytes if path.exists() else partial(_unpacked(path.parent).__getitem__, path.name)
    )


def _unpacked(folder: Path) -> dict[str, bytes]:
    path = folder / PACK
    return _members(path, path.stat().st_mtime_ns, path.stat().st_size) if path.is_file() else {}


@lru_cache(maxsize=128)
def _members(path: Path, *_version: int) -> dict[str, bytes]:
    try:
        # Decompressed whole, so that the archive's checksum is checked.
        with tarfile.open(fileobj=io.BytesIO(lzma.decompress(path.read_bytes()))) as archive:
            return {
                entry.name: file.read() for entry in archive if (file := archive.extractfile(entry))
            }
    except (OSError, lzma.LZMAError, tarfile.TarError) as error:
        raise SkipnbError(f"{path} is damaged ({error}). Restore it, or move it away.") from error
