"""The sharing of a GPU, with CUDA's streams replaced so that it runs anywhere."""

from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import Mock

import pytest
import torch
from helpers import convnet, mlp, numbers, resnet

from skipnb.training import train
from skipnb.training.loop import Trainer
from skipnb.training.sweeps import streams
from skipnb.training.sweeps.jobs import Job
from skipnb.training.sweeps.store import Store

GRID = [replace(resnet(), measure=("flow",)), resnet(1, {"depth": 14}), convnet()]


@pytest.fixture
def orders(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "Stream", Mock())
    monkeypatch.setattr(torch.cuda, "stream", lambda _: nullcontext())
    return [streams.Order(Job((config,)), Store(tmp_path, tmp_path)) for config in GRID]


def assert_as_alone(orders):
    assert numbers(store[job.configs[0]] for job, store in orders) == numbers(map(train, GRID))


def test_steps_alternate_and_the_records_are_those_of_separate_runs(orders, monkeypatch):
    stepped, step = [], Trainer.step
    monkeypatch.setattr(Trainer, "step", lambda t: stepped.append(len(t.model.body)) or step(t))
    before = torch.get_rng_state()
    streams.complete_all(orders, "cpu", lambda *_: None)
    assert stepped[:24] == [3, 6] * 12 and len(stepped) == 36  # the one with dropout waited
    assert torch.equal(torch.get_rng_state(), before)
    assert_as_alone(orders)


def test_runs_that_do_not_fit_together_go_on_one_at_a_time(orders, monkeypatch):
    monkeypatch.setattr("skipnb.training.runs.CHECKPOINT_SECONDS", 0)
    epochs, one_epoch = iter([True]), streams._one_epoch

    def failing(*arguments):
        if not next(epochs, False):
            raise torch.OutOfMemoryError("no room")
        one_epoch(*arguments)

    monkeypatch.setattr(streams, "_one_epoch", failing)
    with pytest.warns(UserWarning, match="one at a time: no room"):
        streams.complete_all(orders, "cpu", lambda *_: None)
    assert_as_alone(orders)


def test_room_is_kept_for_each_run_before_any_trains(orders, tmp_path):
    rooms = []
    streams.complete_all(orders[:2], "cpu", lambda *_: rooms.append([*tmp_path.rglob("room")]))
    assert len(rooms[0]) == 2 and not [*tmp_path.rglob("room")]


def test_only_a_gpu_takes_several_jobs_and_only_of_one_data_set():
    rates = [resnet(lr=step / 100) for step in range(1, 11)]
    orders = [streams.Order(Job((c,)), None) for c in [*rates, mlp()]]
    assert [len(group) for group in streams.grouped(orders, "cuda:0")] == [8, 2, 1]
    assert [len(group) for group in streams.grouped(orders, "cpu")] == [1] * 11
