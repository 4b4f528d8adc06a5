"""However a grid is run or interrupted, it ends with the same records."""

import errno
import os
import signal
import subprocess
import sys
from dataclasses import replace

import psutil
import pytest
from helpers import ROOT, convnet, mlp, numbers, resnet, wait_until

from skipnb import SkipnbError
from skipnb.training import runs, sweep
from skipnb.training.storage.record_files import record_path
from skipnb.training.sweeps.jobs import Job, plan_jobs

GRID = [mlp(), mlp(lr=0.01), resnet(), replace(convnet(), keep_weights=True)]
posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

# With no __main__ guard, as in a notebook. The long runs save a checkpoint at every epoch.
SCRIPT = """
import multiprocessing, signal, sys
from helpers import resnet
from skipnb.training import runs, sweep
multiprocessing.set_start_method("spawn")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell hands it on ignored
runs.CHECKPOINT_SECONDS = 0
epochs = int(sys.argv[3])
grid = [resnet(), resnet(1, epochs=epochs), resnet(2, epochs=epochs)]
sweep(grid, out=sys.argv[1], jobs=int(sys.argv[2]), device="cpu")
"""


def start(tmp_path, out, jobs, epochs):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    command = [sys.executable, script, out, str(jobs), str(epochs)]
    return subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)


def on_cpu(grid, out, jobs=1):
    return sweep(grid, out=out, device="cpu", jobs=jobs)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return numbers(on_cpu(GRID, tmp_path_factory.mktemp("unbroken")))


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    grid = [resnet(), resnet(1, epochs=40), resnet(2, epochs=40)]
    return grid, numbers(on_cpu(grid, tmp_path_factory.mktemp("scripted")))


def test_only_networks_that_can_share_batches_are_stacked():
    grid = [
        mlp(),
        mlp(lr=0.5, options={"gate_bias": 1}),
        mlp(seed=1),
        mlp(epochs=9),
        resnet(),
        mlp(),
    ]
    assert [len(job.configs) for job in plan_jobs(grid)] == [2, 1, 1, 1]


def test_workers_give_the_same_numbers(tmp_path, unbroken):
    assert numbers(on_cpu(GRID, tmp_path, jobs=2)) == unbroken


def test_only_what_is_missing_is_trained_and_nothing_is_rewritten(tmp_path, unbroken, monkeypatch):
    on_cpu(GRID, tmp_path)
    record_path(tmp_path, GRID[0]).unlink()
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*.json")}
    trained, train = [], Job.train
    monkeypatch.setattr(Job, "train", lambda job, *rest: trained.append(job) or train(job, *rest))
    assert numbers(on_cpu(GRID, tmp_path)) == unbroken
    assert [job.configs for job in trained] == [tuple(GRID[:2])]
    assert kept == {path: path.stat().st_mtime_ns for path in kept}


@pytest.mark.parametrize(
    "configs", [(mlp(), mlp(lr=0.01)), (replace(convnet(), measure=("flow",)),)]
)
def test_a_run_resumes_in_the_middle(tmp_path, monkeypatch, configs):
    monkeypatch.setattr(runs, "CHECKPOINT_SECONDS", 0)
    job, checkpoint, epochs = Job(configs), tmp_path / "checkpoint", []
    with pytest.raises(ZeroDivisionError):
        job.train("cpu", checkpoint, lambda *_: 1 / 0)
    resumed = job.train("cpu", checkpoint, lambda _, epoch: epochs.append(epoch))
    assert epochs == [2, 3]
    assert numbers(resumed) == numbers(job.train("cpu"))


@posix_only
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_killed_sweep_resumes_to_the_same_numbers(tmp_path, scripted, name):
    (grid, expected), out = scripted, tmp_path / "out"
    process = start(tmp_path, out, jobs=1, epochs=40)
    checkpoint = out / ".unfinished" / Job((grid[1],)).name / "checkpoint.safetensors"
    wait_until(checkpoint.exists)
    process.send_signal(getattr(signal, name))
    assert process.wait(timeout=120) != 0
    assert record_path(out, grid[0]).exists() and not record_path(out, grid[2]).exists()
    assert numbers(on_cpu(grid, out)) == expected
    assert not checkpoint.exists()


@posix_only
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_workers_end_with_their_parent(tmp_path, name):
    process = start(tmp_path, tmp_path / "out", jobs=2, epochs=5000)
    wait_until(lambda: list(tmp_path.glob("out/*.json")))
    children = psutil.Process(process.pid).children()
    assert len(children) >= 2
    process.send_signal(getattr(signal, name))
    process.wait(timeout=120)

    def gone(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(gone, children)), seconds=30)


def test_two_processes_share_a_folder(tmp_path, scripted):
    (grid, expected), out = scripted, tmp_path / "out"
    other = start(tmp_path, out, jobs=1, epochs=40)
    wait_until(lambda: list(out.glob("*.json")))
    assert numbers(on_cpu(grid, out)) == expected
    assert other.wait() == 0


@pytest.mark.parametrize("writes_that_fit", range(1, 9))
def test_a_full_disk_corrupts_nothing(tmp_path, monkeypatch, unbroken, writes_that_fit):
    allowance = iter(range(writes_that_fit))

    def fsync(_):
        if next(allowance, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full:
        full.setattr(runs, "CHECKPOINT_SECONDS", 0)
        full.setattr(os, "fsync", fsync)
        with pytest.raises(SkipnbError, match="No space left.*repeat the command"):
            on_cpu(GRID, tmp_path)
    assert not list(tmp_path.rglob("*.part"))
    assert numbers(on_cpu(GRID, tmp_path)) == unbroken


def test_a_bad_configuration_stops_the_sweep_before_it_starts(tmp_path):
    with pytest.raises(ValueError, match="6n"):
        on_cpu([mlp(), resnet(options={"depth": 9})], tmp_path)
    assert not list(tmp_path.iterdir())
