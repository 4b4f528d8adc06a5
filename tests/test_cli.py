import json
import os
import re
import shutil

import pytest
import torch
from helpers import python

from skipnb import experiments, lab
from skipnb.cli import main
from skipnb.files import BOOK_RECORDS


def test_list(capsys):
    assert main(["list"]) == 0
    printed = capsys.readouterr().out
    assert all(word in printed for word in ("degradation", "highway-depth", "laptop", "paper"))


def test_run_prints_a_table_and_imports_nothing_of_jupyter_or_plotly(tmp_path):
    script = (
        "import sys; from skipnb.cli import main; code = main(sys.argv[1:]);"
        "heavy = {'IPython', 'ipywidgets', 'plotly', 'jupyter_core'} & set(sys.modules);"
        "sys.exit(code or (f'imported {heavy}' if heavy else 0))"
    )
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = python("-c", script, "run", "highway-gates", "--out", tmp_path, env=ascii_only)
    assert done.returncode == 0, done.stdout
    assert "training error" in done.stdout
    assert len(list(tmp_path.glob("highway-gates/live/*.json"))) == 2


def test_claims_as_json_and_as_text(capsys, tmp_path):
    assert main(["claims", "--json"]) == 0
    keys = {"id", "chapter", "statement", "paper", "ours", "seeds", "scale", "verdict"}
    keys |= {"kind", "precondition", "interval"}
    for line in json.loads(capsys.readouterr().out):
        assert set(line) == (keys | {"sample"} if line["scale"] == "published" else keys)
    assert main(["claims", "--records", str(tmp_path)]) == 0
    printed = capsys.readouterr()
    assert printed.out.count("NOT RUN") == len(experiments.CLAIMS)
    assert "has no whole study" in printed.err


@pytest.mark.parametrize("inside", ["highway-gates", "highway-gates/laptop"])
def test_claims_finds_the_records_from_the_folder_that_run_prints(tmp_path, capsys, inside):
    shutil.copytree(BOOK_RECORDS / "highway-gates/laptop", tmp_path / "highway-gates/laptop")
    assert main(["claims", "--json", "--records", str(tmp_path / inside)]) == 0
    assert any(line["seeds"] for line in json.loads(capsys.readouterr().out))


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_while_pytorch_loads_is_one_message():
    script = (
        "import os, signal, sys; signal.signal(2, signal.default_int_handler);"
        "sys.addaudithook(lambda e, a: e == 'import' and a[0] == 'torch._C' "
        "and os.kill(os.getpid(), 2));"
        "from skipnb.cli import main; sys.exit(main(['list']))"
    )
    done = python("-c", script)
    assert (done.returncode, done.stdout.strip()) == (130, "skipnb: stopped.")


def test_the_package_loads_each_part_when_it_is_first_used():
    script = "import skipnb; skipnb.segmentation.predict, skipnb.prune"
    assert python("-c", f"{script}; from skipnb import *; models, compare").returncode == 0


def test_verify_accepts_the_books_record_and_refuses_a_falsified_one(tmp_path, capsys):
    assert main(["verify", "tour"]) == 0
    tour = experiments.get("tour")
    for record in tour.recorded():
        if not record.diverged:
            record.final["test_error"] /= 2
        record.save(tour.folder("laptop", tmp_path))
    assert main(["verify", "tour", "--records", str(tmp_path)]) == 1
    assert "DISAGREES on: test_error" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run degredation", "Choose from 'tour', 'degradation'"),
        ("run tour --scale huge", "Unknown scale 'huge'"),
        ("run tour --device cuda", "finds no CUDA GPU here. Use the device cpu"),
        ("run tour --device tpu", "Unknown device"),
        ("run tour --jobs 0", "jobs must be"),
        ("run degradation --scale laptop", "skipnb data cifar10"),
        ("run tour --data nowhere", "no folder or file nowhere"),
        ("run tour --side 64", "Give those with --data"),
        ("run unet-skips --data nowhere", "does not classify images"),
        ("record --scale huge", "Unknown scale 'huge'"),
        ("record tour --scale paper", "Unknown scale of tour 'paper'"),
        ("record tour --scale live --minutes -1", "must not be negative"),
        ("record tour --scale live --minutes nan", "must not be negative"),
        ("record degradation --scale reference", "skipnb data cifar10"),
        ("verify degradation", "skipnb data cifar10"),
        ("data imagenet", "Unknown data set"),
        ("survey gpt3", "gpt2"),
        ("claims --records nowhere", "no folder nowhere"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(command, message, capsys, tmp_path, monkeypatch):
    monkeypatch.setenv("SKIPNB_RESULTS", str(tmp_path))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert main(command.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(tmp_path.iterdir())


def test_lab_passes_options_on_and_never_overwrites_the_readers_copy(tmp_path, monkeypatch):
    commands = []
    monkeypatch.setattr(lab.os, "execv", lambda *_: None)
    monkeypatch.setattr(lab.subprocess, "call", commands.append)
    main(["lab", str(tmp_path), "--port", "9000"])
    mine = [tmp_path / name for name in ("00-tour.py", "02-highway.ipynb", "book/glossary.md")]
    for path in mine:
        path.write_bytes(b"mine")
    for name in ("00-tour.ipynb", "01-degradation.ipynb", "01-degradation.py"):
        (tmp_path / name).unlink()
    (tmp_path / "01-degradation.pdf").touch()
    main(["lab", str(tmp_path), "--port", "9000"])
    main(["lab", "--port", "9000"])
    assert [command[-2:] for command in commands] == [["--port", "9000"]] * 3
    assert all(path.read_bytes() == b"mine" for path in mine)
    # A fresh twin beside the reader's script would be the newer, and Lab would refuse the pair.
    assert (tmp_path / "01-degradation.ipynb").exists() and not (
        tmp_path / "00-tour.ipynb"
    ).exists()


def test_lab_names_widgets_that_are_too_old_for_it(monkeypatch, capsys):
    monkeypatch.setattr(lab, "version", lambda name: "7.7.1")
    assert main(["lab"]) == 1 and "pip install -U ipywidgets" in capsys.readouterr().err


def test_the_links_of_the_copy_lead_to_its_own_files(tmp_path):
    pages = [
        path for path in lab.copy_book(tmp_path).rglob("*") if path.suffix in (".md", ".ipynb")
    ]
    links = [
        page.parent / link
        for page in pages
        for link in re.findall(r"\]\(([\w./-]+\.(?:md|ipynb))", page.read_text(encoding="utf-8"))
    ]
    assert len(links) > len(pages) and [link for link in links if not link.exists()] == []
