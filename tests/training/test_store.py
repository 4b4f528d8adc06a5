"""A run is trained once, whoever asks for it and however they spell it."""

import json
import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import family, mlp, numbers, resnet, taught, toy_study

from skipnb import SkipnbError, experiments
from skipnb.files import BOOK_RECORDS
from skipnb.training import Record, sweep, train
from skipnb.training.loop import Trainer
from skipnb.training.storage.naming import name_of
from skipnb.training.sweeps.jobs import Job
from skipnb.training.sweeps.store import PACK, Store, pack
from skipnb.training.sweeps.streams import complete_all

SPELLINGS = [mlp(options=o) for o in ({}, {"gate_bias": -2}, {"gate_bias": -2.0, "width": 50})]


@pytest.fixture
def trained(monkeypatch):
    """The seed of each network, as its training begins."""
    seeds, epoch = [], Trainer.epoch

    def counted(trainer, number):
        seeds.extend([trainer.seed] * (number == 0))
        return epoch(trainer, number)

    monkeypatch.setattr(Trainer, "epoch", counted)
    return seeds


def test_spellings_are_one_run_whose_record_holds_the_defaults(tmp_path, trained):
    assert len({*SPELLINGS}) == len({config.name for config in SPELLINGS}) == 1
    assert mlp(lr=1).name == mlp(lr=1.0).name != mlp(lr=1.5).name
    records = sweep(SPELLINGS, out=tmp_path, jobs=1)
    assert [run.config.options for run in records] == [config.options for config in SPELLINGS]
    (path,) = tmp_path.glob("*.json")
    assert json.loads(path.read_bytes())["config"]["options"]["activation"] == "relu"
    assert trained == [0]


def test_a_released_record_is_found_by_any_spelling(tmp_path, trained):
    with tarfile.open(BOOK_RECORDS / "highway-bias" / "laptop" / PACK) as archive:
        archive.extractall(tmp_path, filter="data")
    configs = experiments.get("highway-bias").configs("laptop")
    typed = next(config for config in configs if config.options["gate_bias"] == -2)
    released_name = name_of(typed, as_typed=True)
    assert (tmp_path / f"{released_name}.json").exists() and typed.name != released_name
    depth = {"depth": typed.options["depth"]}
    others = [replace(typed, options=options) for options in (depth, depth | {"gate_bias": -2.0})]
    first, *rest = sweep([typed, *others], out=tmp_path)
    assert rest == [first, first] and not trained


def test_a_released_checkpoint_is_looked_for_where_it_was_left():
    """The folder's name is the one that the release of format 1 gave it."""
    assert Job((mlp(options={"gate_bias": -2.0}),)).name == "b58e409bddce206b"


def test_studies_share_a_run_as_an_arm_a_start_and_a_teacher(tmp_path, trained):
    student = replace(taught("logits"), seed=1)
    heirs = [
        replace(family("transfer_classifier", 8, width=4), seed=s, start=resnet(7)) for s in (2, 3)
    ]
    first = toy_study([mlp(), resnet(7)], "first").run("reference", out=tmp_path, jobs=1)
    second = toy_study([resnet(7), student, *heirs], "second").run(
        "reference", out=tmp_path, jobs=1
    )
    assert sorted(trained) == [0, 1, 2, 3, 7] and second[0] == first[1]


def test_no_worker_begins_a_run_while_another_trains_its_start(tmp_path, trained, monkeypatch):
    def last_first(groups, devices, report, deadline):
        for group in reversed(groups):
            began = len(trained)
            complete_all(group, devices[0], report)
            each_trained.append(len(trained) - began)

    each_trained = []
    monkeypatch.setattr("skipnb.training.sweeps.run_in_workers", last_first)
    heir = replace(family("transfer_classifier", 8, width=4), start=resnet(7))
    grid = [resnet(7), resnet(8), replace(heir, seed=2), replace(heir, seed=3)]
    toy_study(grid).run("reference", out=tmp_path, jobs=2)
    assert each_trained == [1, 1, 1, 1] and trained == [8, 7, 3, 2]


def test_a_start_is_stored_and_gives_what_training_it_afresh_gives(tmp_path, trained):
    heirs = [
        replace(family("transfer_classifier", 8, width=4), seed=s, start=resnet(7)) for s in (2, 3)
    ]
    records = [sweep([heir], out=tmp_path, jobs=1)[0] for heir in heirs]
    assert sorted(trained) == [2, 3, 7]
    assert numbers(records) == numbers(map(train, heirs))


def test_a_new_measurement_is_taken_on_kept_weights(tmp_path, trained):
    base = replace(resnet(), measure=("flow",))
    more = replace(base, measure=("flow", "responses", "paths"), keep_weights=True)
    toy_study([base], "first").run("reference", out=tmp_path, precision="float32")
    (later,) = toy_study([more], "second").run("reference", out=tmp_path)
    assert trained == [0] and "measured_with" in later.environment
    fresh = train(more)
    assert numbers([later]) == numbers([fresh]) and later.in_memory().weights == fresh.weights


@pytest.mark.parametrize(("kept", "measure"), [(False, "responses"), (True, "flow")])
def test_what_the_weights_cannot_give_is_trained_for(tmp_path, trained, kept, measure):
    sweep([replace(resnet(), keep_weights=kept)], out=tmp_path)
    (record,) = sweep([replace(resnet(), measure=(measure,))], out=tmp_path)
    assert trained == [0, 0] and record.measured[measure]


def test_packing_keeps_every_byte_and_later_records_join_in(tmp_path, trained):
    grid = [replace(resnet(), keep_weights=True), resnet(1), resnet(2)]
    before = numbers(sweep(grid[:2], out=tmp_path, jobs=1))
    files = {path.name: path.read_bytes() for path in tmp_path.glob("*.json")}
    pack(tmp_path)
    sweep(grid, out=tmp_path, jobs=1)
    files |= {path.name: path.read_bytes() for path in tmp_path.glob("*.json")}
    pack(tmp_path)
    with tarfile.open(tmp_path / PACK) as archive:
        assert {entry.name: archive.extractfile(entry).read() for entry in archive} == files
    records = sweep(grid, out=tmp_path)
    assert numbers(records[:2]) == before and records[0].model() and trained == [0, 1, 2]
    assert not list(tmp_path.glob("*.json"))


@pytest.mark.parametrize("spoil", [lambda b: b[:-9], lambda b: b[:99] + b"\0\0" + b[101:]])
def test_a_damaged_pack_is_named(tmp_path, spoil):
    (path,) = Path(__file__).with_name("format-1").glob("*.json")
    shutil.copy(path, tmp_path)
    pack(tmp_path)
    (tmp_path / PACK).write_bytes(spoil((tmp_path / PACK).read_bytes()))
    with pytest.raises(SkipnbError, match=f"{PACK} is damaged"):
        Store(tmp_path, tmp_path).find(Record.load(path).config)
