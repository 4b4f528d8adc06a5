"""Which folders of a reader's tree are classes, and which only wrap them or divide them."""

import mimetypes
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePath

from skipnb.datasets.names import SPLITS, key, rank, some
from skipnb.datasets.own.tree import ENDINGS, TOP, Tree
from skipnb.datasets.pairing import pairings
from skipnb.errors import OptionError, SkipnbError

Labels = dict[PurePath, tuple[str, str | None]]  # each picture's class and split
_IF_CLASSES = "If they are classes after all, give parts=(), or --parts with no names."


def by_folder(tree: Tree, parts: Sequence[str] | None) -> tuple[Labels, list[str]]:
    """The labels, and notes. There are none if the folders name fewer than two classes."""
    folders = _inside(tree, TOP)
    splits = _find_parts(tree, folders) if parts is None else _given_parts(tree, folders, parts)
    classes = {folder: split for part, split in splits.items() for folder in _inside(tree, part)}
    classes, ranks = classes or dict.fromkeys(folders), [rank(f.name, joined=True) for f in folders]
    only_parts = len({*ranks} - {None}) > 1 and 2 * ranks.count(None) <= len(ranks)
    if sum(map(bool, map(tree.pictures, classes))) < 2 or (
        only_parts and not splits and parts is None
    ):
        return {}, []
    names = {key(folder.name) for folder in classes if not folder.name.isdigit()}
    for folder, split in classes.items():
        if not tree.pictures(folder) and (split != "test" or tree.below[folder]):
            raise SkipnbError(f"The class {tree.root / folder} is empty of {', '.join(ENDINGS)}.")
        for inner in filter(tree.pictures, tree.folders[folder] if parts is None else []):
            name = key(inner.name)
            if name != key(folder.name) and (name in names or re.fullmatch("|".join(SPLITS), name)):
                raise SkipnbError(
                    f"{tree.root / inner} would count as pictures of the class {folder.name}, but "
                    "its name suggests a split or another class. Move it away, or rename it."
                )
    labels = {p: (f.name, split) for f, split in classes.items() for p in tree.pictures(f)}
    return labels, [f"The {split} images are those in {p}." for p, split in splits.items() if split]


def refuse_twins(tree: Tree, flatness: Mapping[PurePath, float]) -> None:
    """Folders that hold the same file names show the same things, as images and masks do.

    Classes are often numbered alike, so mere numbering counts only if one folder lies in the
    other, or if its pictures are made of flat areas and the other's are not.
    """
    held: dict[PurePath, dict[str, float]] = defaultdict(dict)
    for place, flat in flatness.items():
        held[place.parent][place.stem] = flat
    first: dict[frozenset[str], PurePath] = {}
    twins = []
    for folder, stems in sorted(held.items()):
        other = first.setdefault(frozenset(map(key, stems)), folder)
        numbered = len({re.sub(r"\d+", "", stem) for stem in stems}) == 1
        if other != folder and len(stems) > 4 and (not numbered or other in folder.parents):
            twins.append((other, folder))
    busy = [f for f, stems in held.items() if sorted(stems.values())[len(stems) // 2] < 0.5]
    for masks in (f for f, stems in held.items() if min(stems.values()) > 0.8 and len(stems) > 2):
        paired = (
            f
            for f in busy
            if len(pairings(held[f], held[masks])[0]) > 0.8 * len(held[masks]) > 0.5 * len(held[f])
        )
        twins += [(images, masks) for images in paired]
    if twins:
        raise SkipnbError(
            f"{tree.root / twins[0][0]} and {twins[0][1]} hold the same file names, so they seem "
            f"to show the same things. For images and masks, use load_segmentation. {_IF_CLASSES}"
        )


def _inside(tree: Tree, folder: PurePath) -> list[PurePath]:
    """Its subfolders, but for those of notes, and past any lone one that only wraps them."""

    def for_pictures(inner: PurePath) -> bool:
        kinds = (mimetypes.guess_type(place.name)[0] or "" for place in tree.below[inner])
        return (
            not tree.below[inner] or bool(tree.pictures(inner)) or all("image/" in k for k in kinds)
        )

    found = [*filter(for_pictures, tree.folders[folder])]
    wraps = len(found) == 1 and any(map(tree.pictures, tree.folders[found[0]]))
    return _inside(tree, found[0]) if wraps else found


def _find_parts(tree: Tree, folders: list[PurePath]) -> dict[PurePath, str | None]:
    """Folders that hold the same class folders are parts. Their names only say which is which."""
    held = {f: {key(inner.name) for inner in _inside(tree, f)} for f in folders if tree.pictures(f)}
    counts = Counter(name for names in held.values() for name in names)
    shared = {f: sum(counts[name] > 1 for name in names) for f, names in held.items()}
    alike = any(count > max(1, len(held[f]) / 2) for f, count in shared.items())
    ranks = {f: rank(f.name, joined=True) for f in held}
    if alike and len(held) == 2 and {*ranks.values()} in ({0, None}, {1, None}):
        other = 0 if 1 in ranks.values() else 1
        ranks = {f: other if found is None else found for f, found in ranks.items()}
    trains = [f for f in held if ranks[f] == 0 and len(held[f]) > 1]
    tests = sorted((f for f in held if ranks[f]), key=lambda f: ranks[f] or 0)
    if len(trains) == 1 and tests:
        test = next((f for f in tests if len(held[f]) > 1 or held[f] & held[trains[0]]), None)
        return {trains[0]: "train", test: "test"} if test else {trains[0]: None}
    if alike or any(rank(f.name) == 0 for f in trains):
        raise SkipnbError(
            f"Are the folders in {tree.root} ({some([f.name for f in held])}) classes, or parts of "
            f"a split that hold the classes {some(sorted(counts))}? Name the training and the test "
            f"part with parts=(TRAIN, TEST) or --parts TRAIN TEST, or give just one. {_IF_CLASSES}"
        )
    return {}


def _given_parts(
    tree: Tree, folders: list[PurePath], parts: Sequence[str]
) -> dict[PurePath, str | None]:
    by_name = {key(folder.name): folder for folder in folders if _inside(tree, folder)}
    chosen = [by_name[key(name)] for name in dict.fromkeys(parts) if key(name) in by_name]
    if len(parts) not in (0, 2) or len(chosen) != len(parts):
        raise OptionError(f"parts names two folders of classes ({some([*by_name])}), not {parts}.")
    return dict(zip(chosen, ("train", "test"), strict=False))
