"""Facts and verdicts in Markdown. Both marks are invisible wherever the page is rendered.

It gets <data value="tour/plain-10">9.4%</data> wrong, and depth makes that worse.
<!-- leans on: degradation=holds, tour/projections-diverge -->
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from authoring import facts
from authoring.facts.common import Value
from skipnb.files import BOOK

FACT = re.compile(r'<data value="([^"]*)">([^<]*)</data>')
LEANS = re.compile(r"<!-- leans on: (.*?) -->")
_PERCENTAGE = re.compile(r"\d[\d.]*\\?%")
_EXAMPLE = re.compile(r"^```.*?^```|`[^`\n]*`", re.MULTILINE | re.DOTALL)
_CELL = re.compile(r"^(?=# %%)", re.MULTILINE)

Lookup = Callable[[str], Value | None]


def pages() -> list[Path]:
    patterns = ("README.md", "chapters/*.py", "book/*.md", "book/*/*.md", "book/solutions/*.py")
    return sorted(path for pattern in patterns for path in BOOK.glob(pattern))


def rewritten(text: str, lookup: Lookup) -> str:
    """With every known fact at its present value."""
    quoted = _without(_EXAMPLE, text)

    def current(mark: re.Match) -> str:
        value = lookup(mark[1]) if quoted.startswith(mark[0], mark.start()) else None
        return f'<data value="{mark[1]}">{value}</data>' if isinstance(value, str) else mark[0]

    return FACT.sub(current, text)


def names(path: Path, text: str) -> set[str]:
    """The facts and verdicts that a page relies on."""
    markdown = _markdown(path, text)
    leaned_on = (name for mark in LEANS.findall(markdown) for name in mark.split(", "))
    return {name for name, _ in FACT.findall(markdown)} | {*leaned_on}


def faults(path: Path, text: str, lookup: Lookup = facts.lookup) -> Iterator[str]:
    """What `rewritten` cannot mend, each as "LINE: fault"."""
    markdown = _markdown(path, text)

    def at(mark: re.Match, fault: str) -> str:
        return f"{len(markdown[: mark.start() + 1].splitlines())}: {fault}"

    for mark in FACT.finditer(markdown):
        if not isinstance(lookup(mark[1]), str):
            yield at(mark, f"no fact gives a value for {mark[1]}")
    for mark in LEANS.finditer(markdown):
        for name in mark[1].split(", "):
            if (holds := lookup(name)) is not True:
                state = "is no longer so: rewrite the paragraph" if holds is False else "is unknown"
                yield at(mark, f"{name} {state}")
    unmarked = _without(FACT, _without(LEANS, markdown))
    for mark in re.finditer(r"<data\b|<!--\s*leans", unmarked):
        yield at(mark, "this mark is malformed, or runs over two lines")
    if path.parent.name != "manual" and path.name != "ledger.md":
        for mark in _PERCENTAGE.finditer(unmarked):
            if mark[0].replace("\\", "") not in facts.quoted(path):
                yield at(mark, f"{mark[0]} is neither a fact nor listed in QUOTED")


def _markdown(path: Path, text: str) -> str:
    """The text with its code blanked out, so that positions stay true."""
    if path.suffix == ".py":
        cells = _CELL.split(text)
        text = "".join(c if c.startswith("# %% [markdown]") else _blank(c) for c in cells)
    return _without(_EXAMPLE, text)


def _without(pattern: re.Pattern, text: str) -> str:
    return pattern.sub(lambda found: _blank(found[0]), text)


def _blank(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)
