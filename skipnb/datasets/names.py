"""What the name of a file, folder, array or column says, however it is spelled."""

import re
import unicodedata
from collections.abc import Collection, Sequence

# Training first, then the parts that can test, in order of preference.
SPLITS = ("train(?:ing)?", "test(?:ing)?", "val(?:idation|id)?", "dev", "eval", "hold.?out")
LABELS = ("y", "label", "labels", "target", "targets")


def composed(name: str) -> str:
    """macOS stores accents apart from their letters, and Linux allows names that are not text."""
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())


def key(name: str) -> str:
    return composed(name).casefold()


def rank(name: str, *, joined: bool = False) -> int | None:
    """The place in `SPLITS` of a word of this name. If `joined`, the word may run on: testset."""
    words, end = (
        re.sub("(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name)).lower(),
        "" if joined else "(?![a-z])",
    )
    found = (re.search(f"(?<![a-z])[xy]?{split}{end}", words) for split in SPLITS)
    return next((place for place, match in enumerate(found) if match), None)


def splits_of(ranks: Collection[int | None]) -> dict[int | None, str | None]:
    """What each rank is used for. A spare test part is left out, and None means no split."""
    tests = sorted(filter(None, ranks))
    if tests and not all(ranks):
        return {0: "train", None: "train", tests[0]: "test"}
    return dict.fromkeys(ranks)


def some(names: Sequence[object]) -> str:
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return ", ".join(map(str, names[:5])) + more
