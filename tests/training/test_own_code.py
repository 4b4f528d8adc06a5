"""A reader's function or class, from a cell or a file, gets all that the book's models get."""

import importlib
import sys
from dataclasses import replace
from functools import partial

import distributed
import pytest
import torch
from helpers import CLOTHES, DIGITS, QUICK, numbers, python, resnet, toy_study
from torch import nn

from skipnb import SkipnbError, compare, models
from skipnb.training import Config, Record, runs, sweep, train
from skipnb.training.sweeps.jobs import Job
from skipnb.training.sweeps.store import Store

CELL = '''
import torch
from torch import nn

START = 0.5

def squash(a):
    return a.tanh()

class Tanh(nn.Module):
    """x + tanh(a)·F(x)"""

    def __init__(self, channels, spare=1):
        super().__init__()
        self.a = nn.Parameter(torch.full((channels, 1, 1), START))

    def forward(self, branch, shortcut, x):
        return shortcut + squash(self.a) * branch
'''


def from_cell(source=CELL):
    exec(source, names := {"__name__": "__main__"})
    return names["Tanh"]


def merged(merge, seed=0, **recipe):
    return resnet(seed, {"merge": merge}, **recipe)


def two_layers(width=8, activation=nn.ReLU):
    return nn.Sequential(nn.Linear(784, width), activation(), nn.Linear(width, 10))


def own(model=two_layers, seed=0, **options):
    return Config(model, options, DIGITS, QUICK, seed=seed, keep_weights=True)


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Writes the reader's file, and imports it afresh."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def written(source):
        (tmp_path / "my_blocks.py").write_text(source, encoding="utf-8")
        sys.modules.pop("my_blocks", None)
        importlib.invalidate_caches()
        return importlib.import_module("my_blocks")

    yield written
    sys.modules.pop("my_blocks", None)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("shortcut + squash", "shortcut - squash"),
        ("START = 0.5", "START = 0.25"),
        ("a.tanh()", "a.sigmoid()"),
        ("spare=1", "spare=2"),
        ("Tanh(nn.Module)", "Tanh(nn.Identity)"),
    ],
)
def test_an_edit_to_the_block_or_to_what_it_reads_makes_a_new_run(old, new, module):
    edited = CELL.replace(old, new)
    assert merged(from_cell(edited)) != merged(from_cell())
    assert merged(module(edited).Tanh) != merged(module(CELL).Tanh)


def test_comments_layout_and_running_the_cell_again_do_not(module):
    tidied = CELL.replace("x + tanh(a)·F(x)", "Mine.").replace("\nclass", "\n# new\n\n\nclass")
    same = from_cell(), from_cell(), from_cell(tidied), module(CELL).Tanh
    assert len({merged(block).name for block in same}) == 1


def test_the_name_is_the_same_in_another_process(tmp_path):
    ask = "from helpers import resnet; print(resnet(0, {'merge': Tanh}).name)"
    (script := tmp_path / "idea.py").write_text(CELL + ask, encoding="utf-8")
    done = python(
        "-c", f"import runpy, sys; sys.path += ['tests']; runpy.run_path({str(script)!r})"
    )
    assert done.stdout.strip() == merged(from_cell()).name


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="bytecode differs between Pythons")
def test_a_stored_fingerprint_stays_as_it_is():
    """Or a release would train the reader's finished runs again."""
    assert merged(from_cell()).options["merge"] == "Tanh#5b0ae0ff5352"


def test_closures_partials_and_tensors_count():
    def scaled(factor):
        return lambda: nn.Sequential(two_layers(), models.Scale(factor))

    makers = scaled(1), scaled(2), scaled(torch.ones(10)), scaled(torch.zeros(10))
    makers += partial(two_layers, 4), partial(two_layers, 5)
    assert len({own(make) for make in makers}) == 6 and own(scaled(1)) == own(scaled(1))
    assert own() == own(width=8) != own(activation=nn.Tanh)


def test_a_change_after_the_config_was_made_is_refused():
    exec(CELL, names := {"__name__": "__main__"})
    config, names["START"] = merged(names["Tanh"]), 0.1
    with pytest.raises(SkipnbError, match="has changed since"):
        train(config)


def test_an_addition_of_the_readers_trains_as_ours_does():
    class Plus(nn.Module):
        def __init__(self, channels):
            super().__init__()

        def forward(self, branch, shortcut, x):
            return branch + shortcut

    theirs, ours = train(merged(Plus)), train(resnet())
    assert theirs.curves["train_loss"] == pytest.approx(ours.curves["train_loss"], rel=1e-3)


def test_workers_train_the_latest_edit_and_nothing_twice(tmp_path, module, monkeypatch):
    def grid(block):
        return [merged(block, seed, epochs=1) for seed in range(2)]

    found = []
    for source in (CELL, CELL.replace("a.tanh()", "3 * a")):
        found.append(sweep(grid(module(source).Tanh), out=tmp_path / "runs", jobs=2))
        assert numbers(found[-1]) == numbers(map(train, grid(from_cell(source))))
    assert found[0][0].final != found[1][0].final
    assert "Tanh#" in repr(compare(*found))  # the fingerprint is all that tells them apart
    monkeypatch.delattr(Job, "complete")
    assert numbers(sweep(grid(from_cell()), out=tmp_path / "runs", jobs=1)) == numbers(found[0])


def test_dask_workers_need_neither_the_cell_nor_the_file(tmp_path, module):
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    grid = [merged(from_cell()), replace(merged(module(CELL).Tanh, 1), keep_weights=True)]
    (tmp_path / "my_blocks.py").unlink()
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **addresses) as dask:
        records = sweep(grid, out=tmp_path / "runs", scheduler=dask.scheduler_address)
    assert numbers(records) == numbers(map(train, grid))
    assert (records[1].model().body[0].merge.a != 0.5).any()


def test_an_interrupted_run_resumes(tmp_path, monkeypatch):
    def stop(_, epoch):
        raise KeyboardInterrupt

    monkeypatch.setattr(runs, "CHECKPOINT_SECONDS", 0)
    store, epochs = Store(tmp_path, tmp_path), []
    with pytest.raises(KeyboardInterrupt):
        Job((merged(from_cell()),)).complete(store, "cpu", stop)
    config = merged(from_cell())
    Job((config,)).complete(store, "cpu", lambda _, epoch: epochs.append(epoch))
    assert epochs == [2, 3] and numbers([store[config]]) == numbers([train(config)])


def test_a_record_opens_without_the_code_and_holds_none(tmp_path):
    (record,) = sweep([own(activation=nn.Tanh)], out=tmp_path, jobs=1)
    (path,) = tmp_path.glob("*.json")
    opened = Record.load(path)
    assert opened == record and "Linear" not in path.read_text()
    with pytest.raises(SkipnbError, match="two_layers is your own code"):
        opened.model()
    assert isinstance(record.model()[1], nn.Tanh)


def test_records_are_found_by_the_code_or_its_name_and_summarised_together(tmp_path):
    block = from_cell()
    grid = [own(), merged(block), resnet()]
    records = sweep(grid, out=tmp_path, jobs=1)
    assert records.where(model=two_layers)[0] == records.where(model="two_layers")[0] == records[0]
    assert [*records.where(merge=block)] == [*records.where(merge="Tanh")] == [records[1]]
    assert len(records.where(model=models.cifar_resnet)) == 2
    with pytest.raises(SkipnbError, match="edited that code"):
        records.where(merge=from_cell(CELL.replace("0.5", "1")))
    summary = toy_study(grid).summary(records)
    errors = sorted(f"{100 * run.final['test_error']:.1f}" for run in records)
    assert sorted(row["test error %"] for row in summary) == errors


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("shortcut +", "x +", r"Tanh failed on a branch of shape \(2, .* an x of"),
        ("(channels, 1, 1)", "(channels,)", "Tanh failed on"),
        ("shortcut + squash(self.a) * branch", "torch.cat([branch, shortcut], 1)", "Tanh returned"),
        ("return shortcut", "shortcut", "Tanh returned None"),
    ],
)
def test_a_fault_in_the_merge_is_blamed_on_the_merge(old, new, message):
    with pytest.raises(SkipnbError, match=message):
        train(merged(from_cell(CELL.replace(old, new))))


def test_a_fault_elsewhere_is_not():
    with pytest.raises(SkipnbError, match="^The model cannot take inputs"):
        train(resnet(0, {"merge": from_cell(), "in_channels": 3}))


def test_a_module_given_as_an_option_starts_every_run_untrained():
    layer = nn.Linear(784, 10)
    config, before = own(lambda layer: layer, layer=layer), layer.weight.clone()
    assert numbers([train(config)]) == numbers([train(config)])
    assert torch.equal(layer.weight, before)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: own(two_layers()), "give it the function or class"),
        (lambda: own(widht=3), "cannot take these options"),
        (lambda: Config(lambda seed: 0, {"seed": 1}, DIGITS, QUICK), "another name"),
        (lambda: train(own(lambda: 3)), "must give an nn.Module"),
        (lambda: train(own(lambda: nn.LazyLinear(10))), "lazy layers"),
        (lambda: train(own(nn.Flatten)), "no parameter"),
        (lambda: train(replace(own(), data=CLOTHES)), "flat=True"),
    ],
)
def test_mistakes_are_named(attempt, message):
    with pytest.raises(SkipnbError, match=message):
        attempt()
