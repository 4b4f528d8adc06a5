"""Download a full data set. Nothing reaches its folder until every file has been checked."""

import http.client
import tarfile
import tempfile
import urllib.request
import zipfile
import zlib
from pathlib import Path

from skipnb.datasets.sources import SOURCES, ZIPPED, Source, ZippedSource
from skipnb.errors import SkipnbError, require_choice
from skipnb.files import cannot_write, downloads_folder
from skipnb.progress import progress_bar


def download(name: str, *, mirror: str | None = None) -> Path:
    """Fetch a full data set, unless a sound copy is already there.

    Args:
        name: "mnist", "fashion-mnist", "cifar10", "cifar100", "isbi2012" or "dsb2018".
        mirror: An address that serves the same archives as the official one.

    Returns:
        The set's folder.
    """
    source, folder = _source(name), _folder(name)
    if not source.unsound_files(folder):
        return folder
    address = (mirror or source.address).rstrip("/")
    way_out = f"Try again, name another address with --mirror, or unpack the files into {folder}."
    try:
        downloads_folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".download-", dir=downloads_folder()) as temporary:
            scratch, unpacked = Path(temporary), Path(temporary) / "unpacked"
            unpacked.mkdir()
            for archive in source.archives:
                url = f"{address}/{archive}"
                try:
                    _fetch(url, scratch / archive)
                    source.unpack(scratch / archive, unpacked)
                except _TRANSFER_ERRORS as error:
                    cause = getattr(error, "reason", error)
                    raise SkipnbError(f"Could not download {url}: {cause}. {way_out}") from error
            if wrong := source.unsound_files(unpacked):
                fault = "fails its checksum" if (unpacked / wrong[0]).exists() else "is missing"
                raise SkipnbError(f"{wrong[0]} from {address} {fault}. {way_out}")
            folder.mkdir(parents=True, exist_ok=True)
            for entry in unpacked.iterdir():
                if (folder / entry.name).is_dir():  # left by a download that was cut short
                    (folder / entry.name).replace(scratch / entry.name)
                entry.replace(folder / entry.name)
    except OSError as error:
        raise cannot_write(folder, error) from error
    return folder


def locate(name: str) -> Path:
    """The folder of a set that is already here and sound. Never touches the network."""
    folder = _folder(name)
    if wrong := _source(name).unsound_files(folder):
        state = "is damaged" if (folder / wrong[0]).exists() else "is missing"
        raise SkipnbError(
            f"This needs the full {name} set, and {folder / wrong[0]} {state}. "
            f"Download it with: skipnb data {name}"
        )
    return folder


_TRANSFER_ERRORS = (
    OSError,
    EOFError,
    ValueError,
    http.client.HTTPException,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)


def _source(name: str) -> Source | ZippedSource:
    require_choice("data set", name, [*SOURCES, *ZIPPED])
    return SOURCES[name] if name in SOURCES else ZIPPED[name]


def _folder(name: str) -> Path:
    return downloads_folder() / name / _source(name).subfolder


def _fetch(url: str, path: Path) -> None:
    with urllib.request.urlopen(url, timeout=30) as response, path.open("wb") as file:
        size = int(response.headers.get("Content-Length", 0))
        with progress_bar(path.name, size or None, unit="B", unit_scale=True) as bar:
            while chunk := response.read(1 << 18):
                bar.update(file.write(chunk))
        if file.tell() < size:
            raise EOFError(f"the transfer stopped after {file.tell():,} of {size:,} bytes")
