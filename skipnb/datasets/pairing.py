"""Which mask belongs to which image."""

import re
from collections.abc import Collection
from os.path import commonprefix
from pathlib import Path

from skipnb.datasets.names import key, some
from skipnb.datasets.pictures import ENDINGS
from skipnb.errors import SkipnbError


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


def masks_of(images: dict[str, Path], masks: dict[str, Path]) -> list[Path]:
    best, *others = pairings(images, masks)
    folder = next(iter(masks.values())).parent
    if lacking := [path for stem, path in images.items() if stem not in best]:
        raise SkipnbError(
            f"{some(lacking)} has no mask in {folder}. A mask has its image's name, with the same "
            "prefix or suffix as the other masks."
        )
    used = set(best.values())
    for stem, rival in (pair for other in others for pair in other.items() if pair[1] not in used):
        raise SkipnbError(
            f"{masks[best[stem]]} and {masks[rival].name} both fit {images[stem].name}. Keep one "
            "kind of mask in the folder."
        )
    return [masks[best[stem]] for stem in images]


def pairings(images: Collection[str], masks: Collection[str]) -> list[dict[str, str]]:
    """Ways to pair stems through one prefix and suffix, the fullest first."""
    if set(images) <= set(masks):
        return [{stem: stem for stem in images}]
    by_key = {key(stem): stem for stem in masks}
    found: list[dict[str, str]] = [{}]
    for cores in ([*map(key, images)], _without_common_words([*map(key, images)])):
        # No affix may cut a number in two, or 1 would pair with 11.
        ends = [re.compile(rf"(?<!\d(?=\d)){re.escape(core)}(?!(?<=\d)\d)") for core in cores[:20]]
        affixes = {
            (k[: m.start()], k[m.end() :]) for end in ends for k in by_key for m in end.finditer(k)
        }
        for prefix, suffix in sorted(affixes, key=lambda pair: (len("".join(pair)), pair))[:50]:
            names = {stem: prefix + core + suffix for stem, core in zip(images, cores, strict=True)}
            pairs = {stem: by_key[name] for stem, name in names.items() if name in by_key}
            found += [pairs] if len(set(pairs.values())) == len(pairs) else []
        if max(map(len, found)) == len(images):
            break
    return sorted(found, key=len, reverse=True)


def _without_common_words(stems: list[str]) -> list[str]:
    """img_07_8bit becomes 07. Numbers stay, since they may be all that tells two sets apart."""
    start = re.findall(r"^\D*", commonprefix(stems))[0]
    end = re.findall(r"^(?:[a-z][a-z\d]*[\W_]+)*\D*", commonprefix([s[::-1] for s in stems]))[0]
    return [stem[len(start) : len(stem) - len(end)] or stem for stem in stems]
