"""Runs as flat rows: for a data frame, a spreadsheet or a notebook's output."""

import csv
import html
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from skipnb.files import write_atomically
from skipnb.training.config import Config
from skipnb.training.own.options import to_json

Row = dict[str, Any]
SHOWN = 40  # rows, in a notebook


def settings_of(config: Config) -> Row:
    """All but the seed. An option keeps its name, so a field of that name gets a prefix."""
    stored = config.to_dict()
    row = {"model": config.model} | stored["options"] | {"data": stored["data"].pop("name")}
    for part in ("data", "recipe"):
        row |= {f"{part}.{n}" if n in row else n: value for n, value in stored[part].items()}
    return row


def rows_of(records: Sequence[Any]) -> list[Row]:
    """Every row has every column, with None where a run has no such setting or score."""
    settings, results = [], []
    for record in records:
        config = record.config
        earlier = {n: run.name for n in ("start", "teacher") if (run := getattr(config, n))}
        settings.append(settings_of(config) | earlier | {"seed": config.seed})
        scores = dict.fromkeys(record.curves) | record.final
        results.append(scores | {"diverged": record.diverged, "seconds": record.seconds})
    given, found = ({name: None for row in part for name in row} for part in (settings, results))
    return [
        {f"options.{n}" if n in found else n: _cell(own.get(n)) for n in given} | found | result
        for own, result in zip(settings, results, strict=True)
    ]


def write_csv(rows: Sequence[Row], path: Path, encoding: str = "utf-8") -> None:
    writer = csv.writer(text := io.StringIO())
    writer.writerows([map(_not_a_formula, row) for row in (*rows[:1], *map(dict.values, rows))])
    write_atomically(path, text.getvalue().encode(encoding))


def as_html(rows: Sequence[Row]) -> str:
    """The model, the settings that vary, and the results."""
    names = list(rows[0])
    always = ["model", *names[names.index("seed") :]]
    names = [n for n in names if n in always or any(row[n] != rows[0][n] for row in rows)]
    head = "".join(f'<th scope="col">{html.escape(name)}</th>' for name in names)
    cells = ("".join(f"<td>{_shown(row[name])}</td>" for name in names) for row in rows[:SHOWN])
    body = "".join(f"<tr>{line}</tr>" for line in cells)
    more = f"<p>The first {SHOWN} of {len(rows)} runs. rows() gives all.</p>" * (len(rows) > SHOWN)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{more}"


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return str(value)  # without the code that a `Code` carries
    return to_json(value) if isinstance(value, tuple | list | dict) else value


def _not_a_formula(value: Any) -> Any:
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if risky else value


def _shown(value: Any) -> str:
    text = f"{value:.4g}" if isinstance(value, float) else "" if value is None else str(value)
    return html.escape(text)
