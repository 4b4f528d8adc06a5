"""Jobs in worker processes on this machine, one a core or GPU."""

import gc
import math
import os
import queue
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import cache
from multiprocessing.connection import Connection
from typing import Any

import loky
from loky.backend import get_context

from skipnb.errors import SkipnbError
from skipnb.files import downloads_folder
from skipnb.training.sweeps.jobs import Report
from skipnb.training.sweeps.streams import Order, complete_all

_reports: Any = None  # in a worker, the queue back to its parent


def run_in_workers(
    groups: Sequence[Sequence[Order]],
    devices: Sequence[str],
    report: Report,
    deadline: float = math.inf,
) -> None:
    """One worker for each of `devices`. Jobs that another process holds are passed over.

    At the `deadline`, by `time.monotonic`, the workers are ended. Their checkpoints remain.
    """
    reports, parent_alive, _ = _channels()
    # loky starts fresh interpreters, as spawn does, but needs no `__main__` guard, so it works
    # from a notebook or any script. It keeps them a while, to spare the next sweep their start.
    pool = loky.get_reusable_executor(
        max_workers=len(devices),
        timeout=120,
        initializer=_start_worker,
        initargs=(reports, parent_alive),
        env={"SKIPNB_DATA": str(downloads_folder()), "OMP_NUM_THREADS": "1"},
    )
    waiting, free = deque(groups), list(devices)
    running: dict[Future, str] = {}
    try:
        while (waiting or running) and time.monotonic() < deadline:
            while waiting and free:
                device = free.pop()
                running[pool.submit(_work, waiting.popleft(), device)] = device
            finished, _ = wait(running, timeout=0.2, return_when=FIRST_COMPLETED)
            for future in finished:
                future.result()
                free.append(running.pop(future))
            _drain(reports.get_nowait, report)
    except BaseException as error:
        _kill(pool)
        if isinstance(error, loky.BrokenProcessPool):
            raise SkipnbError(
                "A worker process was killed, perhaps for lack of memory. Finished runs are "
                "saved: repeat the command, with fewer jobs if it happens again."
            ) from error
        raise
    if running:
        _kill(pool)


def _kill(pool: Any) -> None:
    pool.shutdown(kill_workers=True)
    _channels.cache_clear()  # a killed worker may have held the queue's lock


@cache
def _channels() -> tuple[Any, Connection, Connection]:
    context = get_context("loky")
    return context.Queue(), *context.Pipe(duplex=False)


def _drain(take: Callable[[], tuple[str, int]], report: Report) -> None:
    while True:
        try:
            report(*take())
        except queue.Empty:
            return


def _start_worker(reports: Any, parent_alive: Connection) -> None:
    global _reports
    _reports = reports
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_exit_with_parent, args=(parent_alive,), daemon=True).start()
    gc.freeze()  # or building a deep network sets off searches through all of torch for garbage


def _exit_with_parent(parent_alive: Connection) -> None:
    """Nothing is ever sent: the pipe closes when the parent dies, even by kill -9."""
    try:
        parent_alive.recv()
    finally:
        os._exit(1)


def _work(group: Sequence[Order], device: str) -> None:
    complete_all(group, device, lambda *done: _reports.put(done))
