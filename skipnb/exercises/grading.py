"""Mark a folder of notebooks. The checks run here, out of reach of the code that they check."""

import re
import secrets
from collections.abc import Sequence
from concurrent.futures import as_completed
from functools import partial
from pathlib import Path
from typing import Any

import jupytext
import loky
from nbclient.exceptions import DeadKernelError

from skipnb import limits
from skipnb.errors import OptionError, SkipnbError, require_choice, require_counts
from skipnb.exercises import EXERCISES
from skipnb.exercises.attempts import Result, judged
from skipnb.exercises.submissions import running
from skipnb.files import BOOK
from skipnb.progress import progress_bar
from skipnb.training.fast.devices import cores
from skipnb.training.storage.tables import write_csv

OVERRUNS = 5  # a whole notebook gets so many times the limit for one cell
Row = dict[str, Any]


def grade(
    folder: Path,
    out: Path,
    *,
    exercises: Sequence[str] = (),
    seconds: float,
    gigabytes: float,
    jobs: int | None,
) -> list[Row]:
    """`out` is written again after each notebook, so stopping loses nothing."""
    for number in exercises:
        require_choice("exercise with a check", number, EXERCISES)
    require_counts(jobs=(jobs := cores() if jobs is None else jobs))
    if not (1 <= seconds < 1e6 and gigabytes > 0):
        raise OptionError("--seconds must be from 1 to a million, and --memory above 0.")
    found = sorted(p for p in folder.rglob("*") if p.suffix.lower() == ".ipynb" and not p.is_dir())
    paths = [
        p for p in found if not any(part.startswith(".") for part in p.relative_to(folder).parts)
    ]
    if not paths:
        raise SkipnbError(f"There is no notebook (.ipynb) under {folder}. Unpack any zip first.")
    if out.suffix.lower() != ".csv":
        raise OptionError(f"--out names a .csv file, not {out}.")
    rows: dict[Path, Row] = {path: {"status": "not marked"} for path in paths}

    def save() -> list[Row]:
        numbers = [number for number in EXERCISES if any(number in row for row in rows.values())]
        blank = dict.fromkeys(["file", "status", "correct", "out of", *numbers, "notes"], "")
        names = (p.relative_to(folder).as_posix().encode(errors="replace").decode() for p in paths)
        table = [blank | row | {"file": n} for n, row in zip(names, rows.values(), strict=True)]
        write_csv(table, out, encoding="utf-8-sig")  # the mark tells Excel how to read accents
        return table

    # Everyone gets the same inputs, which nobody can have seen.
    work = partial(
        mark,
        exercises=exercises,
        seconds=seconds,
        memory=gigabytes * 1e9,
        seed=secrets.randbits(28),
    )
    table, pool = (
        save(),
        loky.ProcessPoolExecutor(min(jobs, len(paths)), env={"OMP_NUM_THREADS": "1"}),
    )
    try:
        with progress_bar("marking", len(paths), unit="notebook") as bar:
            futures = {pool.submit(work, path): path for path in paths}
            for future in as_completed(futures):
                rows[futures[future]] = future.result()
                table = save()
                bar.update()
    finally:
        pool.shutdown(kill_workers=True)
    return table


def mark(path: Path, *, exercises: Sequence[str], seconds: float, memory: float, seed: int) -> Row:
    results: dict[str, Result] = {}
    status, notes, cells = "marked", [], []
    try:
        limits.require_within("It", path.stat().st_size, limits.NOTEBOOK_BYTES, "bytes")
        notebook = jupytext.reads(path.read_text(encoding="utf-8-sig"), "ipynb")
        cells = [str(cell.source) for cell in notebook.cells if cell.cell_type == "code"]
    except Exception as error:  # a file may be anything
        status, notes = "unreadable", [str(error)[:200]]
    if not (numbers := list(exercises) or _exercises_of(path, cells)) or not any(cells):
        status = "no exercises" if status == "marked" else status
    else:
        with running(seconds, OVERRUNS * seconds, memory) as submission:
            try:
                for place, source in enumerate(cells, 1):
                    notes += (
                        [f"code cell {place}: {fault}"] if (fault := submission.run(source)) else []
                    )
                for number in numbers:
                    check = EXERCISES[number]
                    results[number] = judged(check, partial(submission.call, check.__name__), seed)
            except Exception as error:  # whatever a notebook does to its kernel costs only its row
                died = isinstance(error, DeadKernelError)
                status = [*submission.troubles, "crashed" if died else f"failed: {error!r}"][0]
    marks = {number: int(bool(results.get(number))) for number in numbers}
    notes = notes[:10] + [
        f"{number} {result}"[:300] for number, result in results.items() if not result
    ]
    totals = {"status": status, "correct": sum(marks.values()), "out of": len(marks)}
    return totals | marks | {"notes": " | ".join(notes).encode(errors="replace").decode()}


def _exercises_of(path: Path, cells: list[str]) -> list[str]:
    """All those of each chapter that the file is named after, or has an exercise's function of."""
    stems = (script.stem for script in BOOK.glob("chapters/[0-9]*.py"))
    chapters = {str(int(stem[:2])) for stem in stems if stem in path.name.lower()}
    defined = {*re.findall(r"^def (\w+)", "\n".join(cells), re.M)}
    chapters |= {n.split(".")[0] for n, check in EXERCISES.items() if check.__name__ in defined}
    return [number for number in EXERCISES if number.split(".")[0] in chapters]
