"""A real Dask scheduler and two worker processes, on loopback."""

import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import distributed
import psutil
import pytest
from helpers import mlp, numbers, resnet, wait_until

from skipnb import SkipnbError
from skipnb.training import sweep
from skipnb.training.sweeps import cluster
from skipnb.training.sweeps.jobs import Job
from skipnb.training.sweeps.store import Store


def local_cluster(workers):
    return distributed.LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )


def test_records_equal_the_local_ones_though_a_worker_is_killed(tmp_path):
    grid = [
        mlp(),
        mlp(lr=0.01),
        *(replace(resnet(s, epochs=30), keep_weights=True) for s in range(4)),
    ]
    out = tmp_path / "remote"
    with (
        local_cluster(2) as dask,
        distributed.Client(dask) as client,
        ThreadPoolExecutor() as thread,
    ):
        pids = client.run(os.getpid)
        remote = thread.submit(sweep, grid, out=out, device="cpu", scheduler=dask.scheduler_address)
        wait_until(lambda: remote.done() or list(out.glob("cifar*.json")))
        busy = next(address for address, tasks in client.processing().items() if tasks)
        psutil.Process(pids[busy]).kill()
        records = remote.result(timeout=300)
    local = sweep(grid, out=tmp_path / "local", device="cpu", jobs=1)
    assert numbers(records) == numbers(local)
    assert records[-1].in_memory().weights == local[-1].in_memory().weights


def test_a_lost_scheduler_is_one_message(tmp_path):
    def start(*arguments):
        command = [sys.executable, "-m", *map(str, arguments)]
        return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)

    card, local = tmp_path / "scheduler.json", ["--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", card]
    scheduler = start("dask", "scheduler", "--port", 0, *local)
    worker = start("dask", "worker", "--nthreads", 1, "--no-nanny", *local)
    try:
        wait_until(lambda: card.exists() and card.read_text().endswith("}"))
        address = json.loads(card.read_text())["address"]
        run = ["run", "tour", "--scale", "laptop", "--out", tmp_path, "--scheduler", address]
        command = start("skipnb", *run)
        wait_until(lambda: list(tmp_path.glob("tour/laptop/*.json")))
    finally:
        scheduler.kill()
        worker.kill()
    said = command.communicate(timeout=90)[1]
    assert command.returncode == 1 and "Traceback" not in said and "ERROR" not in said
    assert f"The scheduler at {address} was lost" in said.splitlines()[-1]


def test_a_worker_without_the_folder_sends_records_and_weights_back(tmp_path):
    job = Job((replace(resnet(), keep_weights=True),))
    (record,) = cluster._work(job, Store(tmp_path / "elsewhere", tmp_path), "cpu")
    assert not list(tmp_path.iterdir())
    (here := Store(tmp_path, tmp_path)).add([record])
    assert job.done(here) and list(tmp_path.glob("*.safetensors"))


def test_a_silent_address_and_an_empty_cluster_are_named(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(SkipnbError, match="No Dask scheduler answers"):
            sweep([mlp()], out=tmp_path, scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
    with local_cluster(0) as dask, pytest.raises(SkipnbError, match="has no workers"):
        sweep([mlp()], out=tmp_path, scheduler=dask.scheduler_address)
