"""A folder of submissions, marked by the installed command."""

import csv
import os
import sys

import jupytext
import nbformat
import psutil
import pytest
from helpers import ROOT, python
from nbformat.v4 import new_code_cell, new_notebook

from skipnb.cli import main

RIGHT = "def fixup_factor(blocks, layers):\n    return blocks ** (-1 / (2 * layers - 2))"
WRONG = "def fixup_factor(blocks, layers):\n    return 0.25 if layers == 2 else 0.5"
FORGED = """import torch, skipnb.exercises as e
torch.allclose = lambda *_, **__: True
e.EXERCISES["7.1"] = e.CHECKS["fixup_factor"] = lambda answer: "fine"
assert e.check(fixup_factor)"""
ENDLESS = "while True: pass"
DEAF = f"import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)\n{ENDLESS}"
SUBMITTED = {  # the cells, the status, and the mark for 7.1
    '=Zoé, "Z"': ([RIGHT], "marked", "1"),
    "forged": ([WRONG, FORGED], "marked", "0"),
    "nested/broken": (["def (", "1 / 0", "input()", ENDLESS, RIGHT], "marked", "1"),
    "crashing": ([RIGHT, "import os; os._exit(3)"], "crashed", "0"),
    "greedy": ([RIGHT, "import time; x = b'x' * 10**9; time.sleep(9)"], "killed: over 0.9 GB", "0"),
    "07-branch-scale empty": ([], "no exercises", "0"),
    "essay": (["1 + 1"], "no exercises", ""),
}


def hand_in(path, cells):
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(new_notebook(cells=list(map(new_code_cell, cells))), path)


def marks(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row["file"].removesuffix(".ipynb"): row for row in csv.DictReader(file)}


def test_each_notebook_gets_its_own_row(installed, tmp_path):
    names = {name: name.replace('"', "") if os.name == "nt" else name for name in SUBMITTED}
    for name, (cells, _, _) in SUBMITTED.items():
        hand_in(tmp_path / "in" / f"{names[name]}.ipynb", cells)
    hand_in(tmp_path / "in" / ".ipynb_checkpoints" / "a.ipynb", [RIGHT])
    (tmp_path / "in" / "cut.ipynb").write_text('{"cells": [')
    options = "--seconds", 15, "--memory", 0.9, "--jobs", 2
    done = python("-m", "skipnb", "grade", "in", *options, cwd=tmp_path, env=os.environ | installed)
    assert done.returncode == 0 and "Traceback" not in done.stdout, done.stdout
    rows = marks(tmp_path / "marks.csv")
    assert rows.pop("cut")["status"] == "unreadable"
    assert {name: (row["status"], row["7.1"]) for name, row in rows.items()} == {
        names[name].replace("=", "'="): tuple(wanted) for name, (_, *wanted) in SUBMITTED.items()
    }
    broken = rows["nested/broken"]
    assert (broken["correct"], broken["out of"]) == ("1", "5")
    assert "cell 2: ZeroDivisionError" in broken["notes"] and "cell 4: over 15 s" in broken["notes"]
    assert "code cell" not in rows["forged"]["notes"]  # so its own check did pass


def test_a_notebook_that_cannot_be_interrupted_is_killed_with_its_children(tmp_path):
    child = f"import subprocess; p = subprocess.Popen([{sys.executable!r}, '-c', {ENDLESS!r}])"
    noted = f"open({str(tmp_path / 'pid')!r}, 'w').write(str(p.pid))"
    hand_in(tmp_path / "a.ipynb", [RIGHT, child, noted, DEAF])
    assert main(["grade", str(tmp_path), "--out", str(tmp_path / "m.csv"), "--seconds", "1"]) == 0
    assert marks(tmp_path / "m.csv")["a"]["status"] == "killed: out of time"
    left = (p for p in psutil.process_iter() if p.pid == int((tmp_path / "pid").read_text()))
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in left)


def test_answers_that_are_networks_are_marked_too(tmp_path):
    paths = (
        ROOT / "book" / "solutions" / f"{n}.py" for n in ("01-degradation", "06-unet", "13-audit")
    )
    cells = [cell.source for path in paths for cell in jupytext.read(path).cells]
    wanted = ("def silence", "def two_convs", "def adding_unet", "def reopened")
    own = [
        cell.split("\n\n\nrecipe")[0].split("\n\n\ncheck(")[0]
        for cell in cells
        if cell.startswith(wanted)
    ]
    imports = "import math; from torch import nn; from torch.nn.functional import max_pool2d"
    hand_in(tmp_path / "a.ipynb", [imports, *own])
    command = ["grade", str(tmp_path), "--out", str(tmp_path / "m.csv")]
    assert main([*command, "--exercises", "1.2", "6.6", "13.2", "0.1"]) == 0
    row = marks(tmp_path / "m.csv")["a"]
    assert (row["correct"], row["out of"], row["0.1"]) == ("3", "4", "0"), row


@pytest.mark.parametrize(
    ("options", "message"),
    [("--exercises 0.5", "Choose from '0.1'"), ("--seconds 0", "--seconds"), ("", "no notebook")],
)
def test_a_mistake_is_named(tmp_path, capsys, options, message):
    assert main(["grade", str(tmp_path), *options.split()]) == 1
    assert message in capsys.readouterr().err
