"""Labels in a table: a column of file names, and a column of classes."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import dropwhile, zip_longest
from pathlib import PurePath

import charset_normalizer

from skipnb.datasets.names import LABELS, key, rank, some, splits_of
from skipnb.datasets.own.layouts import Labels
from skipnb.datasets.own.tree import TOP, Tree
from skipnb.errors import SkipnbError

TABLES = (".csv", ".tsv")
_HEADINGS = {*LABELS, "class", "category"}
_Rows = list[tuple[PurePath, str, int | None]]  # a picture, its class, and its split's rank


def by_table(tree: Tree, tables: list[PurePath]) -> tuple[Labels, list[PurePath]]:
    """The labels, and the tables that gave them. Several must each be named after a split."""
    ranks = {table: rank(str(table), joined=True) for table in tables}
    named = [table for table in tables if ranks[table] is not None] if 0 in ranks.values() else []
    read = {table: rows for table in named or tables if (rows := _rows(tree, table, ranks[table]))}
    if len({ranks[table] for table in read}) < len(read):
        raise SkipnbError(f"{tree.root} has several tables of labels: {some([*read])}. Give one.")
    splits = splits_of({found for rows in read.values() for _, _, found in rows})
    labels: Labels = {}
    for table, rows in read.items():
        for place, label, found in (row for row in rows if row[2] in splits):
            if labels.setdefault(place, (label, splits[found])) != (label, splits[found]):
                raise SkipnbError(f"{tree.root / table} gives {place} a second class or split.")
    return labels, [table for table, rows in read.items() if any(r[2] in splits for r in rows)]


def _rows(tree: Tree, table: PurePath, table_rank: int | None) -> _Rows:
    """Empty if it names no pictures, or no classes. A picture with no class is left out."""
    # A column with no heading is a data frame's index.
    columns = [c for c in zip_longest(*_cells(tree, table), fillvalue="") if c[0] and any(c[1:])]
    picture = _finder(tree, table, table_rank)
    files = max(
        columns, key=lambda c: (len({*map(picture, c)} - {None}), len("".join(c))), default=()
    )
    if not any(pictures := [*map(picture, files)]):
        return []
    start = 0 if pictures[0] else 1
    others = [column for column in columns if column is not files]
    named = [c for c in others if {*re.findall("[a-z]+", key(c[0]))} & _HEADINGS]
    split = next((c for c in others if c not in named and _is_split({*c[start:]})), None)
    if not (classes := [column[start:] for column in named or others if column is not split]):
        return []
    if lost := [cell for cell, p in zip(files[start:], pictures[start:], strict=True) if not p]:
        raise SkipnbError(
            f"{tree.root / table} lists what is no picture, or several: {some(lost)}."
        )
    # A class's name and its number are one labelling.
    if len({*zip(*classes, strict=True)}) > min(len({*column}) for column in classes):
        heads = some([column[0] for column in named or others])
        raise SkipnbError(
            f"Which column of {tree.root / table} ({heads}) is the class? Head only that one label."
        )

    def rank_of(row: int, place: PurePath) -> int | None:
        if split:
            return rank(split[row])
        return rank(str(place.parent), joined=True) if table_rank is None else table_rank

    return [
        (p, label, rank_of(n, p))
        for n, label in enumerate(classes[0], start)
        if label and (p := pictures[n])
    ]


def _is_split(values: set[str]) -> bool:
    return len(values) <= 4 and (any(map(rank, values)) or None not in map(rank, values))


def _finder(
    tree: Tree, table: PurePath, table_rank: int | None
) -> Callable[[str], PurePath | None]:
    """From a cell to its picture. Of namesakes, the one whose folders fit the cell or the table."""
    known: dict[str, list[PurePath]] = defaultdict(list)
    for place in tree.pictures(TOP):
        for name in {key(place.name), key(place.stem)}:
            known[name].append(place)

    @cache
    def picture(cell: str) -> PurePath | None:
        *folders, name = re.split(r"[/\\]", key(cell))
        fit = {}
        for place in known.get(name, []):
            agreeing = len({*folders} & {*map(key, place.parent.parts)})
            same_part = rank(str(place.parent), joined=True) == table_rank
            fit[place] = agreeing, table.parent in place.parents, same_part
        best = sorted(fit, key=fit.__getitem__, reverse=True)[:2]
        return best[0] if best and len({fit[place] for place in best}) == len(best) else None

    return picture


def _cells(tree: Tree, table: PurePath) -> list[list[str]]:
    content = tree.files[table].read_bytes()
    text = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    try:
        readings = (
            [
                [cell.strip() for cell in row]
                for row in csv.reader(
                    io.StringIO(str(text), newline=None), delimiter=mark, skipinitialspace=True
                )
            ]
            for mark in ",;\t"
        )
        # The separator is the one that divides the most rows. Titles and blank lines have none.
        rows = max(([row for row in rows if row[1:] and any(row)] for rows in readings), key=len)
        return [*dropwhile(lambda row: sum(map(bool, row)) < 2, rows)]
    except csv.Error as error:
        raise SkipnbError(f"{tree.root / table} cannot be read as a table: {error}.") from error
